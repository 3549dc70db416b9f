"""The home page: what to do next, and how the work is going."""
