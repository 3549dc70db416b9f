"""Each site's rules and progress. Merging sites changes mappings, so it is in `catalogs.mappings`."""
