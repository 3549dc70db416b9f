"""What a source term says."""
