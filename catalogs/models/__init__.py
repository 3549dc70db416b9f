"""The target, source and mapping catalogs."""

from catalogs.models.deliveries import MappingRelease, OmopConcept, ReleaseFile
from catalogs.models.mappings import (
    EXCLUDED,
    Action,
    Equivalence,
    ExclusionReason,
    Mapping,
    MappingChange,
    Suspicion,
    Trust,
)
from catalogs.models.sites import Site, SiteLimit, SiteTally
from catalogs.models.sources import SourceTerm, Upload, UploadRow
from catalogs.models.targets import LoincRelease, LoincTerm

__all__ = [
    "EXCLUDED",
    "Action",
    "Equivalence",
    "ExclusionReason",
    "LoincRelease",
    "LoincTerm",
    "Mapping",
    "MappingChange",
    "MappingRelease",
    "OmopConcept",
    "ReleaseFile",
    "Site",
    "SiteLimit",
    "SiteTally",
    "SourceTerm",
    "Suspicion",
    "Trust",
    "Upload",
    "UploadRow",
]
