"""Training a new model, deciding whether it goes live, and reporting on it."""
