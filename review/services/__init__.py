"""Every write that review makes."""
