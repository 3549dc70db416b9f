"""Loading the target catalog: LOINC releases, and OMOP's ids for their codes."""
