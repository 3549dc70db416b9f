"""Each site's rules, profile and progress. Merging sites changes mappings, so it is in `catalogs.mappings`."""
