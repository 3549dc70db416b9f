"""The catalogs' pages."""
