import re

import pytest
from django.urls import reverse

from catalogs.models import SourceTerm
from catalogs.selectors import current_index
from predictions.engine.records import Row
from review.evidence import candidates


@pytest.fixture
def get(lab, client_for):
    def fetch(name, row, **values):
        return client_for("viewer").get(
            reverse(f"review:{name}", args=[lab.ids[row]]), values, headers={"HX-Request": "true"}
        )

    return fetch


def test_each_axis_is_marked_against_the_row_and_differences_stand_out(get):
    options = {option.term.code: option for option in get("row", "glucose").context["options"]}
    assert list(options) == ["2345-7", "2339-0", "14749-6", "2350-7"]
    verdicts = ["agrees", "agrees", "", "agrees", "agrees", ""]
    assert [cell.verdict for cell in options["2345-7"].cells] == verdicts
    assert options["14749-6"].cells[1].verdict == options["2350-7"].cells[3].verdict == "conflicts"
    assert [text for cell in options["2350-7"].cells for text, differs in cell.pieces if differs] == ["Urine"]


def test_each_candidate_shows_its_units(get):
    assert re.findall(r'<td class="units"[^>]*>([^<]*)', get("row", "glucose").text)[1:3] == ["mg/dL", "mmol/L"]


@pytest.mark.parametrize(
    ("term", "code", "axis", "verdict"),
    [
        ("Creatinine", "2161-8", "time", ""),
        ("Creatinine", "2162-6", "time", "unknown"),
        ("Creatinine, 24 hour", "2161-8", "time", "unknown"),
        ("Creatinine, 24 hour", "2162-6", "time", "agrees"),
        ("WBC", "26464-8", "method", ""),
        ("WBC", "6690-2", "method", "unknown"),
        ("WBC, manual", "26464-8", "method", "unknown"),
        ("Vancomycin", "4092-3", "component", "conflicts"),
        ("Vancomycin trough", "4092-3", "component", "agrees"),
        ("Gentamicin trough", "4092-3", "component", "conflicts"),
        ("Vancomycin peak", "4092-3", "component", "conflicts"),
    ],
)
def test_an_axis_is_questioned_only_where_the_row_or_the_code_says_more_than_the_other(lab, term, code, axis, verdict):
    (option,) = candidates.options(current_index(), Row(term, "", ""), [code])
    assert option.cells[candidates.AXES.index(axis)].verdict == verdict


def test_the_row_shows_its_reason_values_kept_columns_and_votes(lab, get):
    SourceTerm.objects.update(summary={"p90": 180, "median": 101.5}, context={"items": "<b>bench 4</b>"})
    response = get("row", "glucose")
    assert all(
        part in response.text for part in ("The voters disagree.", "Confidence 50%", "101.5", "&lt;b&gt;bench 4")
    )
    assert [(vote.code, vote.agrees) for vote in response.context["votes"] if vote.code] == [
        ("2345-7", True),
        ("2350-7", False),
    ]


def test_only_the_same_test_is_grouped(lab, get):
    lab.add(
        {
            "plain": (("north", "A", "Oxycodone", "ng/mL", "", "Drugs, Urine", 9), "triage", "2345-7"),
            "respelled": (("north", "B", "OXYCODONE.", "ng/mL", "", "Urine pain panel", 8), "triage", "2345-7"),
            "oral": (("north", "A", "Oxycodone", "ng/mL", "", "Drugs, Oral Fluid", 7), "triage", "2345-7"),
            "elsewhere": (("south", "A", "Oxycodone", "ng/mL", "", "Drugs, Urine", 6), "triage", "2345-7"),
            "result": (("north", "R1", "Result 2", "", "", "Culture", 5), "triage", "2345-7"),
            "other_result": (("north", "R2", "Result 2", "", "", "Culture", 4), "triage", "2345-7"),
        }
    )
    mates = get("row", "plain").context["mates"]
    assert [(mate.term, mate.doubt) for mate in mates] == [(lab["respelled"], "another local code")]
    assert [mate.doubt for mate in get("row", "glucose").context["mates"]] == ["", ""]
    assert get("row", "result").context["mates"] == []


def test_an_identical_row_with_another_kind_of_result_starts_unticked(lab, get):
    SourceTerm.objects.filter(pk=lab.ids["glucose"]).update(traits={"result_type": "Numeric"})
    SourceTerm.objects.filter(pk=lab.ids["glucose_cmp"]).update(traits={"answers": "Positive; Negative"})
    assert [mate.doubt for mate in get("row", "glucose").context["mates"]] == ["another kind of result", ""]


def test_nothing_is_highlighted_where_nothing_is_suggested_until_an_identical_row_is_decided(lab, get, press):
    lab["glucose"].predictions.update(suggestion="")
    shown = get("row", "glucose").context
    assert (len(shown["options"]), shown["highlighted"]) == (4, "")
    press("qa", "decide", rows=lab.seen("glucose_cmp"), pick="2345-7")
    assert get("row", "glucose").context["highlighted"] == "2345-7"


def test_a_row_identical_to_a_mapped_one_says_so(lab, get, press):
    press("qa", "decide", rows=lab.seen("glucose_cmp"), pick="no_suitable_code")
    press("qa", "decide", rows=lab.seen("wbc"), pick="6690-2")
    response = get("row", "glucose")
    assert "Identical to a row already mapped" in response.text
    assert [(row.choice, row.person) for row in response.context["similar"]] == [("no_suitable_code", "qa")]
    assert "Identical to a row" not in get("row", "creatinine").text


@pytest.mark.parametrize(
    ("query", "first"),
    [
        ("creatinine", "2160-0"),
        ("cretinine", "2160-0"),
        ("2161-8", "2161-8"),
        ("creat system:urine property:MRat", "2162-6"),
    ],
)
def test_search_takes_words_misspellings_codes_and_filters(get, query, first):
    assert get("search", "creatinine", query=query).context["options"][0].term.code == first


def test_search_is_ranked_for_the_row(lab, get):
    lab.add({"urine": (("north", "UG", "Sugar", "mg/dL", "Urine", "", 1), "triage", "EXCLUDED")})
    assert get("search", "urine", query="glucose").context["options"][0].term.system == "Urine"
    assert get("search", "glucose", query="glucose").context["options"][0].term.code == "2345-7"


def test_a_sibling_key_goes_round_the_siblings_and_back(get):
    values, visited = {"choice": "2160-0"}, []
    while "2160-0" not in visited:
        step = get("highlight", "creatinine", axis="system", **values).context["step"]
        visited.append(step.code)
        values = {"choice": step.code} | {f"last_{name}": value for name, value in step._asdict().items()}
    assert "2161-8" in visited
    assert len(visited) == len(set(visited)) == step.siblings + 1


def test_an_exclusion_has_no_siblings(get):
    assert get("highlight", "comment", axis="system", choice="not_a_test").status_code == 422
