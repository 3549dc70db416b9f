"""What past mappings say about a row. Nothing here is trained, so a decision counts at once."""
