import csv
import io

import pytest
from django.urls import reverse
from django.utils import timezone

from catalogs.importing.uploads import import_file
from catalogs.loinc_releases.loading import load_release
from catalogs.models import SourceTerm
from predictions.engine.reading.same_test import group_key
from predictions.engine.records import EXCLUDED, Candidate, Lane, Prediction, Reason
from predictions.predicting.engine_rows import engine_row
from predictions.predicting.storing import store_predictions
from review.demo.catalog import write_loinc_csv
from review.templatetags.review_tags import seen

COLUMNS = ("site", "code", "term", "unit", "specimen", "panel", "count")

# Each row's columns, then its lane and candidates. In order of volume.
ROWS = {
    "glucose": (("north", "GLU", "Glucose", "mg/dL", "Serum", "BMP", 900), "triage", "2345-7 2339-0 14749-6 2350-7"),
    "creatinine": (("north", "CRE", "Creatinine", "mg/dL", "Serum", "BMP", 800), "triage", "2160-0 2161-8"),
    "comment": (("north", "COM", "Comment", "", "", "BMP", 700), "triage", "EXCLUDED 2345-7"),
    "wbc": (("south", "WBC", "WBC", "10*3/uL", "Blood", "CBC", 600), "triage", "26464-8 6690-2"),
    "glucose_cmp": (("north", "GLU", "GLUCOSE", "mg/dL", "Serum", "CMP", 500), "triage", "2345-7 2339-0"),
    "glucose_renal": (("north", "GLU", "glucose", "mg/dL", "Serum", "Renal", 400), "triage", "2345-7 2339-0"),
    "sodium": (("north", "007", "NA", "mmol/L", "Serum", "BMP", 300), "ready", "2951-2"),
    "potassium": (("north", "K", "Potassium", "mmol/L", "Serum", "BMP", 200), "ready", "2823-3"),
    "chloride": (("south", "CL", "Chloride", "mmol/L", "Serum", "BMP", 100), "ready", "2075-0"),
}


class Lab:
    """Rows with predictions chosen by the test, so that it does not depend on what the engine would suggest."""

    def __init__(self, uploader):
        self.uploader = uploader
        self.ids = {}

    def __getitem__(self, name):
        return SourceTerm.with_hidden.get(pk=self.ids[name])

    def add(self, rows, **extra_columns):
        text = io.StringIO()
        lines = [(*columns, *extra_columns.values()) for columns, _, _ in rows.values()]
        csv.writer(text).writerows([(*COLUMNS, *extra_columns), *lines])
        upload = import_file(user=self.uploader, name="tests.csv", content=text.getvalue().encode())
        self.ids |= dict(zip(rows, upload.rows.order_by("line").values_list("source_term", flat=True), strict=True))
        self.predict({name: (lane, codes) for name, (_, lane, codes) in rows.items()})
        return upload

    def predict(self, rows):
        store_predictions(
            term_ids=[self.ids[name] for name in rows],
            predictions=[_prediction(Lane(lane), codes.split()) for lane, codes in rows.values()],
            group_keys=[group_key(engine_row(self[name])) for name in rows],
            version=None,
            history_at=timezone.now(),
        )

    def seen(self, *names):
        """What a page showing these rows now would post."""
        return [seen(self[name], self[name].predictions.current().first()) for name in names]

    def mapped(self):
        codes = dict(SourceTerm.objects.mapped().values_list("pk", "mapping__code"))
        return {name: codes[pk] for name, pk in self.ids.items() if pk in codes}

    def names(self, terms):
        by_id = {pk: name for name, pk in self.ids.items()}
        return [by_id[term.pk] for term in terms]


def _prediction(lane, codes):
    ready = lane == Lane.READY
    confidence = 0.996 if ready else 0.9 - 0.1 * len(codes)
    return Prediction(
        suggestion=codes[0],
        confidence=confidence,
        lane=lane,
        reason=Reason.UNANIMOUS if ready else Reason.EXCLUDED if codes[0] == EXCLUDED else Reason.DISAGREEMENT,
        explanation="Every voter agrees." if ready else "The voters disagree.",
        candidates=tuple(
            Candidate(code, confidence / 4**place) for place, code in enumerate(codes) if code != EXCLUDED
        ),
        votes={"ranker": codes[0], "precedent": codes[-1]},
    )


@pytest.fixture
def lab(admin, tmp_path):
    write_loinc_csv(tmp_path / "Loinc.csv")
    load_release(path=tmp_path / "Loinc.csv")
    lab = Lab(admin)
    lab.upload = lab.add(ROWS)
    return lab


@pytest.fixture
def press(client_for):
    """Post to a review URL as the screen does."""

    def post(who, name, *args, query="", **values):
        url = f"{reverse(f'review:{name}', args=args)}?{query}"
        return client_for(who).post(url, values, headers={"HX-Request": "true"})

    return post


@pytest.fixture
def listed(lab, client_for):
    """The rows that a person's screen lists."""

    def names(who, **filters):
        context = client_for(who).get(reverse("review:screen"), filters).context
        first = [context["term"]] if "term" in context else []
        return lab.names(first + [entry.term for entry in context.get("entries") or []])

    return names
