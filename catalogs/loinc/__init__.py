"""LOINC releases, laboratory text, units and the search index. Plain Python: no Django."""
