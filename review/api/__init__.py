"""The REST API. It reads requests and writes answers; the work is done by what the pages call."""
