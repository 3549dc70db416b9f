"""Votes, confidence, and the rule by which a row becomes ready."""
