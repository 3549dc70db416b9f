"""Quality assurance: the audit, samples and LOINC upgrades."""
