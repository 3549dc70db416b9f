"""A file's way into the catalog.

1. `uploads` stores the file, and starts or discards its import.
2. `preview` shows the user's `column_choices` and a `dry_run`, and asks the questions in `preview_form`.
3. `importer` reads the whole file, gathers its rows as `incoming_terms`, and stores them through `staging`.
"""
