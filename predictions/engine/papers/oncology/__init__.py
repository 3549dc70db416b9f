"""The six-model ensemble of the study "Automated Mapping of Real-world Oncology Laboratory Data to LOINC"."""
