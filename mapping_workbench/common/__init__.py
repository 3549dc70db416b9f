"""What every app shares, and that knows nothing of laboratories."""
