"""Reading a LOINC release: the official zip, a re-zipped copy, or the bare Loinc.csv."""

import hashlib
import re
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import IO

import pandas as pd

REQUIRED_COLUMNS = {
    "LOINC_NUM": "code",
    "COMPONENT": "component",
    "PROPERTY": "property",
    "TIME_ASPCT": "time",
    "SYSTEM": "system",
    "SCALE_TYP": "scale",
    "METHOD_TYP": "method",
    "LONG_COMMON_NAME": "long_name",
}
OPTIONAL_COLUMNS = {
    "CLASS": "loinc_class",
    "CLASSTYPE": "class_type",
    "STATUS": "status",
    "ORDER_OBS": "order_obs",
    "SHORTNAME": "short_name",
    "DisplayName": "display_name",
    "CONSUMER_NAME": "consumer_name",
    "RELATEDNAMES2": "related_names",
    "EXAMPLE_UCUM_UNITS": "example_units",
    "COMMON_TEST_RANK": "rank",
    "EXTERNAL_COPYRIGHT_NOTICE": "copyright_notice",
    "VersionLastChanged": "last_changed",
}
COLUMNS = REQUIRED_COLUMNS | OPTIONAL_COLUMNS
MAX_TABLE_BYTES = 500 * 2**20  # about six times today's Loinc.csv
CODE_PATTERN = r"\d{1,7}-\d"


class ReleaseError(ValueError):
    """The file is not a LOINC release. The message is written for the user."""


@dataclass(frozen=True)
class Release:
    version: str  # empty when neither the file's name nor its content tells
    terms: pd.DataFrame  # the values of COLUMNS; all text but `rank`, where 0 is unranked
    replacements: dict[str, list[str]]


def release_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def read_release(path: Path, name: str = "") -> Release:
    """Read the file at `path`; `name` is what the user called it, which often holds the version."""
    try:
        terms, replacements = _read_zip(path) if zipfile.is_zipfile(path) else _read_bare_table(path)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise ReleaseError("The zip is damaged or encrypted. Download it again from loinc.org.") from error
    except (UnicodeError, pd.errors.ParserError, pd.errors.EmptyDataError) as error:
        raise ReleaseError(
            "This is not a whole LOINC zip or a UTF-8 Loinc.csv. Use the file as loinc.org gives it."
        ) from error
    return Release(_version(name or path.name, terms), terms, replacements)


def _read_bare_table(path: Path) -> tuple[pd.DataFrame, dict[str, list[str]]]:
    _refuse_oversize(path.stat().st_size)
    with path.open("rb") as table:
        return _read_terms(table), {}


def _read_zip(path: Path) -> tuple[pd.DataFrame, dict[str, list[str]]]:
    with zipfile.ZipFile(path) as archive:
        if not (table := _member(archive, "loinc.csv")):
            raise ReleaseError("The zip holds no LoincTable/Loinc.csv. Download the complete release.")
        terms = _read_terms(archive.open(table))
        if member := _member(archive, "consumername.csv"):
            names = _read_columns(archive, member, ["LoincNumber", "ConsumerName"])
            names = names.drop_duplicates("LoincNumber").set_index("LoincNumber")
            terms["consumer_name"] = terms["code"].map(names["ConsumerName"]).fillna(terms["consumer_name"])
        replacements: dict[str, list[str]] = {}
        if member := _member(archive, "mapto.csv"):
            for old, new in _read_columns(archive, member, ["LOINC", "MAP_TO"]).to_numpy():
                replacements.setdefault(old, []).append(new)
        return terms, replacements


def _member(archive: zipfile.ZipFile, name: str) -> zipfile.ZipInfo | None:
    # PanelsAndForms holds an unrelated file that is also called Loinc.csv.
    matches = [
        member
        for member in archive.infolist()
        if (place := PurePosixPath(member.filename.lower().replace("\\", "/"))).name == name
        and "panelsandforms" not in place.parts
    ]
    if not matches:
        return None
    largest = max(matches, key=lambda member: member.file_size)
    _refuse_oversize(largest.file_size)
    return largest


def _refuse_oversize(size: int) -> None:
    if size > MAX_TABLE_BYTES:
        raise ReleaseError(f"The table is over {MAX_TABLE_BYTES // 2**20} MB, more than any LOINC release.")


def _read_csv(file: IO[bytes]) -> pd.DataFrame:
    return pd.read_csv(file, dtype=str, keep_default_na=False, encoding="utf-8-sig", index_col=False)


def _read_columns(archive: zipfile.ZipFile, member: zipfile.ZipInfo, columns: list[str]) -> pd.DataFrame:
    table = _read_csv(archive.open(member))
    if not set(columns) <= set(table):
        raise ReleaseError(
            f"The first line of {member.filename} lacks {' and '.join(columns)}, separated by commas. "
            "Use the zip as loinc.org gives it."
        )
    return table.loc[table[columns[0]] != "", columns]


def _read_terms(file: IO[bytes]) -> pd.DataFrame:
    table = _read_csv(file)
    if missing := [column for column in REQUIRED_COLUMNS if column not in table]:
        raise ReleaseError(
            f"This is not LOINC's comma-separated table: its first line lacks {', '.join(missing)}. "
            "Use the zip or LoincTable/Loinc.csv as loinc.org gives it."
        )
    terms = table.reindex(columns=list(COLUMNS), fill_value="").rename(columns=COLUMNS)
    terms = terms[(terms != "").any(axis=1)].reset_index(drop=True)
    if terms.empty:
        raise ReleaseError("The LOINC table has no terms.")
    for fault, rows in (
        ("is not a LOINC code (did a spreadsheet save this file?)", ~terms["code"].str.fullmatch(CODE_PATTERN)),
        ("stands twice", terms["code"].duplicated()),
        ("has no name (is the file cut short?)", terms["long_name"] == ""),
    ):
        if rows.any():
            raise ReleaseError(f"In the LOINC table, “{terms['code'][rows].iloc[0][:40]}” {fault}.")
    terms["rank"] = pd.to_numeric(terms["rank"], errors="coerce").fillna(0).clip(0, 10**9).astype(int)
    terms["status"] = terms["status"].replace("", "ACTIVE")
    terms["class_type"] = terms["class_type"].str.removesuffix(".0").replace("", "1")
    return terms


def _version(name: str, terms: pd.DataFrame) -> str:
    stated = [version for version in terms["last_changed"].unique() if re.fullmatch(r"\d\.\d\d", version)]
    named = re.search(r"(?<![\d.])\d\.\d\d(?!\d)", name)
    return named[0] if named else max(stated, default="")
