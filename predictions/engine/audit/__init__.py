"""Judging existing mappings."""
