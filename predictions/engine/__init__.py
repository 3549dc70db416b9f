"""From source terms to suggestions. Plain Python: no Django."""
