"""Moving the shipped ranker towards a user's own mappings."""
