"""Whether a code fits what a row says."""
