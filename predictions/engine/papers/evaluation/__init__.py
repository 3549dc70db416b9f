"""The statistics that the two studies report, measured on a history of mappings."""
