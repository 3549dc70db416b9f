"""Running the engine on rows, and storing what it says."""
