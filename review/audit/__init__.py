"""Finding stored mappings that may be wrong, and what people then do with them."""
