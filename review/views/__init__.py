"""The pages of review and of quality assurance."""
