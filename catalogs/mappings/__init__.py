"""The one owner of a mapping's state: nothing else changes a mapping, its approval or its suspicion."""
