"""The QA pages. The audit queue itself is drawn by the review screen."""
