"""Measuring the mappings' error rate on a random sample that two people judge."""
