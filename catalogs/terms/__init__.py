"""What is known of a source term besides its mapping."""
