"""Handing mappings over: a selection of them, and the formats that it can be written in."""
