"""Every write to the catalogs. Pages, commands and jobs all call these functions."""
