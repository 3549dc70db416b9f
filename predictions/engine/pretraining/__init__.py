"""Fitting the ranker that ships with the workbench."""
