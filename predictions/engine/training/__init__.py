"""Training a model on a user's mappings, and scoring it on a hold-out."""
