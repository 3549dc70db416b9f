import pytest
from django.urls import reverse

from catalogs.models import Site


@pytest.fixture
def waiting(lab, press, client_for):
    Site.objects.filter(name="north").update(needs_approval=True)
    press("terminologist", "decide", rows=lab.seen("creatinine"), pick="2161-8", confirmed="true")
    press("terminologist", "accept_row", rows=lab.seen("chloride"))
    press("qa", "accept_row", rows=lab.seen("sodium"))
    return lambda who: lab.names(row[0] for row in client_for(who).get(reverse("review:approvals")).context["rows"])


def test_the_list_holds_other_peoples_mappings_at_sites_that_need_approval(waiting, client_for):
    assert waiting("viewer") == waiting("admin") == ["creatinine", "sodium"]
    assert waiting("qa") == ["creatinine"]
    assert "Specimen and system" in client_for("qa").get(reverse("review:approvals")).text


@pytest.mark.parametrize(("role", "status"), [("viewer", 403), ("terminologist", 403), ("qa", 422), ("admin", 200)])
def test_only_a_second_person_with_the_role_approves(lab, waiting, press, role, status):
    assert press(role, "approve", rows=lab.seen("sodium")).status_code == status
    assert ("sodium" in waiting("viewer")) == (status != 200)


def test_a_mapping_changed_since_it_was_seen_is_not_approved(lab, waiting, press, client_for):
    shown = lab.seen("creatinine", "sodium")
    press("terminologist", "decide", rows=lab.seen("creatinine"), pick="2160-0", confirmed="true")
    assert press("admin", "approve", rows=shown[0]).status_code == 409
    client_for("admin").post(reverse("review:approve"), {"rows": shown})
    assert waiting("viewer") == ["creatinine"]
