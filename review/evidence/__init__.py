"""What the review screen shows for and against each code."""
