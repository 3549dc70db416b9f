"""Reading the linguistic variants of a release: AccessoryFiles/LinguisticVariants in the official zip."""

import re
import zipfile
from pathlib import Path

import pandas as pd

from catalogs.loinc.release import explained_faults, read_accessory

# Each translator fills other columns.
COLUMNS = {
    "LOINC_NUM": "code",
    "COMPONENT": "component",
    "PROPERTY": "property",
    "TIME_ASPCT": "time",
    "SYSTEM": "system",
    "SCALE_TYP": "scale",
    "METHOD_TYP": "method",
    "SHORTNAME": "short_name",
    "LONG_COMMON_NAME": "long_name",
    "RELATEDNAMES2": "related_names",
    "LinguisticVariantDisplayName": "display_name",
}
_FILE_NAME = re.compile(r"(?:^|[/\\])(([a-z]{2})[a-z]{2}\d+linguisticvariant\.csv)$")


def variant_files(path: Path) -> dict[str, list[str]]:
    """The names of each language's files, by its ISO 639 code. Spanish has one for each of three countries."""
    files: dict[str, list[str]] = {}
    if zipfile.is_zipfile(path):
        with explained_faults(), zipfile.ZipFile(path) as archive:
            found = {match.groups() for name in archive.namelist() if (match := _FILE_NAME.search(name.lower()))}
        for name, language in sorted(found):
            files.setdefault(language, []).append(name)
    return files


def language_names(path: Path) -> dict[str, str]:
    """The English name of each language that the release has a variant for, by its code."""
    with explained_faults():
        listed = read_accessory(path, "linguisticvariants.csv", ["ISO_LANGUAGE", "LANGUAGE_NAME"])
    names = {code: name.partition(" (")[0] for code, name in listed.to_numpy()}
    return {code: names.get(code, code) for code in variant_files(path)}


def read_variants(path: Path, language: str) -> pd.DataFrame:
    """The rows of all of a language's files, under the values of COLUMNS."""
    code, *others = COLUMNS
    with explained_faults():
        tables = [read_accessory(path, name, [code], optional=others) for name in variant_files(path)[language]]
    return pd.concat(tables, ignore_index=True).rename(columns=COLUMNS)
