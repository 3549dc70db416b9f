"""A LOINC release in memory: built once from its file, then opened from a cache."""

import hashlib
import json
import re
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from catalogs.loinc.lexicon import Lexicon, build_lexicon
from catalogs.loinc.panels import PANEL_CLASS, PanelMember, Panels, read_panel_members
from catalogs.loinc.postings import Postings, build_postings
from catalogs.loinc.release import COLUMNS, Release, ReleaseError, read_release, release_digest
from catalogs.loinc.text import DATA, definitions
from mapping_workbench.common.arrays import (
    Array,
    ArrayFileError,
    Arrays,
    cache_arrays,
    load_arrays,
    nest,
    nested,
    pack_texts,
    unpack_texts,
)

LABORATORY, CLINICAL = "1", "2"
BODY_MEASURES = r"BDY(?:TMP|WGT|HGT|SURF)\b"


class Term(NamedTuple):
    code: str
    component: str
    property: str
    time: str
    system: str
    scale: str
    method: str
    long_name: str
    short_name: str
    loinc_class: str
    status: str
    order_obs: str
    example_units: str
    rank: int


class LoincIndex:
    """Every term of a release. The first `suggestable` of them may be suggested, and only they are in the lexicon."""

    def __init__(self, digest: str, arrays: Arrays, cache: Path) -> None:
        self.digest = digest
        self.cache = cache  # the folder, which also holds what is derived from the index
        self.rank: Array = arrays["rank"]
        self.suggestable = int(arrays["suggestable"])
        self.replacements: dict[str, list[str]] = json.loads(arrays["replacements"].tobytes())
        self.replacement_comments: dict[str, dict[str, str]] = json.loads(arrays["replacement_comments"].tobytes())
        self._arrays = arrays
        self._columns: dict[str, list[str]] = {}
        self.position = {code: place for place, code in enumerate(self.column("code"))}

    def __contains__(self, code: object) -> bool:
        return code in self.position

    def __len__(self) -> int:
        return len(self.position)

    def column(self, name: str) -> list[str]:
        if name not in self._columns:
            self._columns[name] = unpack_texts(self._arrays[f"column.{name}"])
        return self._columns[name]

    def term(self, code: str) -> Term | None:
        return self.term_at(self.position[code]) if code in self.position else None

    def term_at(self, place: int) -> Term:
        return Term._make([*(self.column(name)[place] for name in Term._fields[:-1]), int(self.rank[place])])

    def is_panel(self, code: str) -> bool:
        return code in self.position and self.column("loinc_class")[self.position[code]].startswith(PANEL_CLASS)

    @cached_property
    def lexicon(self) -> Lexicon:
        return Lexicon(nested("lexicon", self._arrays))

    @cached_property
    def postings(self) -> Postings:
        return Postings(nested("postings", self._arrays))

    @cached_property
    def panels(self) -> Panels:
        listed = json.loads(self._arrays["panel_members"].tobytes())
        members = {panel: list(map(PanelMember._make, members)) for panel, members in listed.items()}
        axes = zip(self.column("component"), self.column("system"), strict=True)
        return Panels(members, dict(zip(self.position, axes, strict=True)))


def open_index(release_file: Path, cache: Path) -> LoincIndex:
    digest = release_digest(release_file)
    if index := cached_index(digest, cache):
        return index
    arrays = _build(read_release(release_file), read_panel_members(release_file))
    cache_arrays(_cache_file(digest, cache), arrays, _version())
    return LoincIndex(digest, arrays, cache)


def cached_index(digest: str, cache: Path) -> LoincIndex | None:
    try:
        return LoincIndex(digest, load_arrays(_cache_file(digest, cache), _version()), cache)
    except ArrayFileError:
        return None


def _cache_file(digest: str, cache: Path) -> Path:
    return cache / f"loinc-{digest[:32]}.npz"


@cache
def _version() -> str:
    """Changes with the code that builds an index, so that a stale one is never used."""
    modules = ("cues", "index", "lexicon", "panels", "postings", "release", "structure", "term_names", "text")
    sources = [Path(__file__).with_name(f"{name}.py") for name in modules]
    sources += [DATA / "cues.txt", DATA / "clinical_terms.txt"]
    return hashlib.sha256(b"".join(source.read_bytes() for source in sources)).hexdigest()


def _build(release: Release, panel_members: dict[str, list[PanelMember]]) -> Arrays:
    terms = release.terms
    common_clinical = (terms["class_type"] == CLINICAL) & (
        ((terms["rank"] > 0) & terms["scale"].isin(["Qn", "Ord", "Nom"]))
        | terms["loinc_class"].str.match(re.compile(BODY_MEASURES))
        | terms["code"].isin([code for _, codes in definitions("clinical_terms.txt") for code in codes])
    )
    suggestable = (terms["status"] != "DEPRECATED") & ((terms["class_type"] == LABORATORY) | common_clinical)
    if not (count := int(suggestable.sum())):
        raise ReleaseError("The LOINC table has no laboratory terms.")
    terms = terms.iloc[np.argsort(~suggestable.to_numpy(), kind="stable")]
    columns = {name: terms[name].tolist() for name in COLUMNS.values() if name != "rank"}
    rank = terms["rank"].to_numpy(np.int32)
    panels = {code: panel_members[code] for code in columns["code"][:count] if code in panel_members}
    return {
        "rank": rank,
        "panel_members": np.frombuffer(json.dumps(panels).encode(), np.uint8),
        "suggestable": np.array(count),
        "replacements": np.frombuffer(json.dumps(release.replacements).encode(), np.uint8),
        "replacement_comments": np.frombuffer(json.dumps(release.replacement_comments).encode(), np.uint8),
        **nest("column", {name: pack_texts(texts) for name, texts in columns.items()}),
        **nest("postings", build_postings(columns)),
        **nest("lexicon", build_lexicon({name: texts[:count] for name, texts in columns.items()}, rank[:count])),
    }
