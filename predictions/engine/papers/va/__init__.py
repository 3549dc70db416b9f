"""The system of the study "Automated mapping of laboratory tests to LOINC codes using noisy labels" (the VA study)."""
