"""Reading and writing users' files. Plain Python: no Django."""
