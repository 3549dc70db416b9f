"""The two published systems, and their own evaluations."""
