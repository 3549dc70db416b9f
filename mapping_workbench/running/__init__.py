"""Starting an installation and keeping it running: the launcher, the server, upgrades, outages and the log."""
