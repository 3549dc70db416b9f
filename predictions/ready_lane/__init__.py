"""Keeping rows out of the ready lane, although the engine's rule (`engine.lanes.ready_rule`) lets them in."""
