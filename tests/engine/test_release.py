import zipfile

import pytest

from catalogs.loinc.index import cached_index, open_index
from catalogs.loinc.release import ReleaseError, read_release


def zipped(path, members):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


def test_a_rezipped_release_gives_its_table_and_replacements(release_file, tmp_path):
    table = release_file.read_bytes()
    members = {
        "Loinc_2.80/AccessoryFiles/PanelsAndForms/Loinc.csv": table * 2,
        "Loinc_2.80/LoincTable/Loinc.csv": b"\xef\xbb\xbf" + table,
        "Loinc_2.80/LoincTable/MapTo.csv": "LOINC,MAP_TO,COMMENT\n1-8,2345-7,\n1-8,2350-7,\n",
    }
    release = read_release(zipped(tmp_path / "upload", members), "Loinc_2.80.zip")
    assert release.version == "2.80"
    assert release.terms.equals(read_release(release_file).terms)
    assert release.replacements == {"1-8": ["2345-7", "2350-7"]}


def test_every_official_column_is_accepted(shared):
    release = read_release(shared / "data" / "loinc" / "Loinc_all_columns_sample.csv")
    assert len(release.terms) == 99
    assert release.terms.set_index("code").loc["100000-9", "class_type"] == "2"


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda table: b"", "not a whole LOINC zip"),
        (lambda table: b"term,unit\nNa,mmol/L\n", "lacks LOINC_NUM"),
        (lambda table: table.splitlines()[0], "no terms"),
        (lambda table: table.replace(b"2345-7", b"7/1/2345"), "spreadsheet"),
        (lambda table: table + table.splitlines()[1], "stands twice"),
        (lambda table: table.decode().encode("utf-16"), "UTF-8"),
    ],
)
def test_a_damaged_table_is_refused_with_the_cause(release_file, tmp_path, damage, message):
    (path := tmp_path / "Loinc.csv").write_bytes(damage(release_file.read_bytes()))
    with pytest.raises(ReleaseError, match=message):
        read_release(path)


def test_a_zip_without_the_table_is_refused(tmp_path):
    with pytest.raises(ReleaseError, match="holds no LoincTable"):
        read_release(zipped(tmp_path / "other.zip", {"readme.txt": "hello"}))


def test_an_altered_table_of_replacements_is_named(release_file, tmp_path):
    members = {"LoincTable/Loinc.csv": release_file.read_bytes(), "LoincTable/MapTo.csv": "LOINC;MAP_TO\n1-8;2345-7\n"}
    with pytest.raises(ReleaseError, match=r"MapTo\.csv lacks LOINC and MAP_TO"):
        read_release(zipped(tmp_path / "upload", members))


def test_a_damaged_cache_is_rebuilt(release_file, tmp_path):
    digest = open_index(release_file, tmp_path).digest
    (cache,) = tmp_path.iterdir()
    content = bytearray(cache.read_bytes())
    content[len(content) // 2] ^= 0xFF
    cache.write_bytes(content)
    assert cached_index(digest, tmp_path) is None
    assert open_index(release_file, tmp_path).term("2345-7").component == "Glucose"
    assert cached_index(digest, tmp_path) is not None


def test_a_cache_that_cannot_be_written_costs_no_result(release_file, tmp_path):
    (blocked := tmp_path / "file").touch()
    assert "2345-7" in open_index(release_file, blocked / "cache")


def test_maptos_comments_are_kept_in_the_index(release_file, tmp_path):
    map_to = "LOINC,MAP_TO,COMMENT\n1-8,2345-7,In serum\n1-8,2350-7,\n"
    path = zipped(tmp_path / "upload", {"Loinc.csv": release_file.read_bytes(), "MapTo.csv": map_to})
    assert open_index(path, tmp_path).replacement_comments == {"1-8": {"2345-7": "In serum"}}


def test_the_zip_of_the_core_table_is_named(release_file, tmp_path):
    path = zipped(tmp_path / "upload", {"LoincTableCore/LoincTableCore.csv": release_file.read_bytes()})
    with pytest.raises(ReleaseError, match=r"no LoincTable/Loinc\.csv, only the smaller LoincTableCore\.csv"):
        read_release(path)


@pytest.mark.parametrize("member", ["Loinc.csv", "MapTo.csv", "ConsumerName.csv"])
def test_a_table_that_packs_like_no_real_one_is_not_unpacked(release_file, tmp_path, member):
    members = {"Loinc.csv": release_file.read_bytes(), member: b"1-8,a,b,c,d,e,f,g\n" * 200_000}
    with pytest.raises(ReleaseError, match=f"{member} unpacks to over 50 times"):
        read_release(zipped(tmp_path / "upload", members))


@pytest.mark.parametrize(
    ("added", "message"),
    [(b"1-8\n" * 300_000, "over 300,000 rows"), (b"1-8,a,b,c,d,e,f,g," + b"long" * 6_000, "“1-8” has a cell of over")],
    ids=["rows", "cell"],
)
def test_a_table_far_larger_than_loincs_is_refused(release_file, tmp_path, added, message):
    (path := tmp_path / "Loinc.csv").write_bytes(release_file.read_bytes() + added)
    with pytest.raises(ReleaseError, match=message):
        read_release(path)
