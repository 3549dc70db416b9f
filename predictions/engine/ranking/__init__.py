"""From all of LOINC to a row's candidates, each with a probability."""
