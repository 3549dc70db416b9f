import doctest
from pathlib import Path

from catalogs.loinc_releases.loading import load_release
from review.demo.catalog import write_loinc_csv

PAGE = Path(__file__).resolve().parents[2] / "docs" / "api.md"


def test_the_examples_give_what_the_page_says(product, api, tmp_path, monkeypatch):
    write_loinc_csv(tmp_path / "Loinc.csv")
    load_release(path=tmp_path / "Loinc.csv")
    monkeypatch.setenv("API_URL", f"{product.url}/api/v1")
    monkeypatch.setenv("API_TOKEN", api.secret)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    failed, tried = doctest.testfile(str(PAGE), module_relative=False, encoding="utf-8", verbose=False)
    assert (failed, tried) == (0, PAGE.read_text(encoding="utf-8").count("\n>>> "))
