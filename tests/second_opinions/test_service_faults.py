"""Each way in which a service can fail, against a stand-in."""

import time
from email.utils import formatdate

import pytest

from predictions.engine.second_opinion.answers import NoAnswerError
from predictions.engine.second_opinion.questions import question_of
from predictions.language_model.service import Service, ServiceError
from predictions.language_model.sitting import MOST_FAULTS, Sitting
from tests.second_opinions.rows import KEY
from tests.support.stand_in_model import TOKENS, Raw, answer, completion, serving

QUESTIONS = [question_of({"test": {"name": f"Test {number}"}}, {"2951-2": "Sodium"}) for number in range(20)]


def sit(service, count=1, *, budget=10**6, address=None, key=KEY, timeout=30):
    """The replies, why it stopped, and its pauses."""
    pauses = []
    asked = Service(address or service.address, "little", key, timeout)
    with Sitting(asked, budget, keep=lambda *_: None, wait=pauses.append) as sitting:
        return list(sitting.ask(QUESTIONS[:count]).values()), sitting.stopped, list(filter(None, pauses))


@pytest.mark.parametrize(
    ("reply", "why"),
    [
        (completion(None, refusal="I cannot."), "refused"),
        (completion("", finish_reason="content_filter"), "content filter"),
        (completion('{"reason": "It', finish_reason="length"), "cut off"),
        (completion('{"choice": '), "not valid JSON"),
        (answer("2951-2"), "not on the list"),
        (Raw(200, "<html>Sign in</html>"), "not JSON"),
        (Raw(200, '{"choices": 3, "usage": []}'), "held no answer"),
        (Raw(400), "status 400. Check the model's name"),
        pytest.param(Raw(200, " " * 2_000_000), "too long", id="huge"),
    ],
)
def test_a_bad_reply_costs_only_its_question(service, reply, why):
    service.reply = lambda question: reply if question["test"]["name"] == "Test 0" else answer()
    (bad, good), stopped, _ = sit(service, 2)
    with pytest.raises(NoAnswerError, match=why):
        bad.opinion(["2951-2"])
    assert (good.opinion(["2951-2"]).choice, stopped) == ("2951-2", "")


def test_a_timeout_is_no_answer(service):
    service.reply = lambda question: time.sleep(0.3)
    assert "in time" in sit(service, timeout=0.05)[0][0].fault


@pytest.mark.parametrize(
    ("reply", "why"),
    [
        (Raw(401, f'{{"error": {{"message": "Wrong key {KEY}"}}}}'), "did not accept the key"),
        (Raw(404), "no such model"),
        (None, "hung up"),
        (Raw(429, headers={"Retry-After": "7200"}), "120 minutes"),
    ],
)
def test_a_fault_of_the_service_stops_the_asking_at_once(service, caplog, reply, why):
    caplog.set_level("DEBUG")
    service.reply = lambda question: reply
    replies, stopped, _ = sit(service, 20)
    assert (replies, len(service.sent)) == ([], 1)
    assert why in stopped
    assert KEY not in stopped + caplog.text


def test_a_model_that_never_answers_is_given_up(service):
    service.reply = lambda question: completion("Hello")
    assert "in a row" in sit(service, 20)[1]
    assert len(service.sent) == MOST_FAULTS


def test_retry_after_is_honoured_in_seconds_and_as_a_date(service):
    later = formatdate(time.time() + 300, usegmt=True)
    replies = iter([Raw(429, headers={"Retry-After": "7"}), Raw(503, headers={"Retry-After": later}), answer()])
    service.reply = lambda question: next(replies)
    assert sit(service)[1:] == ("", [7, pytest.approx(290, abs=10)])


def test_a_service_that_stays_busy_is_asked_ever_more_slowly_and_then_given_up(service):
    service.reply = lambda question: Raw(429)
    _, stopped, pauses = sit(service, 20)
    assert "429" in stopped
    assert [pause / pauses[0] for pause in pauses] == [1, 2, 4, 8, 16]


def test_the_budget_is_kept(service):
    replies, stopped, _ = sit(service, 20, budget=3 * TOKENS + 100)
    assert (len(replies), stopped) == (3, "The budget is spent.")


def test_a_redirect_is_not_followed(service):
    with serving() as elsewhere:
        service.reply = lambda question: Raw(307, headers={"Location": f"{elsewhere.address}/chat/completions"})
        assert "not followed" in sit(service)[1]
        assert not elsewhere.sent


@pytest.mark.parametrize("key", [KEY, ""])
def test_nothing_of_the_environment_is_used(service, monkeypatch, key):
    with serving() as elsewhere:
        for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
            monkeypatch.setenv(f"OPENAI_{name}", "stray")
        monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "Authorization: Bearer stray\nX-Key: stray\nUser-Agent: stray")
        monkeypatch.setenv("OPENAI_BASE_URL", elsewhere.address)
        monkeypatch.setenv("http_proxy", elsewhere.address)
        monkeypatch.setenv("no_proxy", "")
        sit(service, key=key)
    assert not elsewhere.sent
    assert "stray" not in str(service.sent)
    assert service.sent[0].headers.get("authorization") == (f"Bearer {KEY}" if key else None)


def test_azures_address_and_header_work_as_pasted(service):
    path = "/openai/deployments/little/chat/completions?api-version=2024-10-21"
    sit(service, address=service.address.replace("/v1", path))
    assert (service.sent[0].path, service.sent[0].headers["api-key"]) == (path, KEY)


def test_a_local_model_is_held_to_the_list_and_to_short_texts(service):
    sit(service)
    fields = service.sent[0].body["response_format"]["json_schema"]["schema"]["properties"]
    assert fields.pop("choice")["enum"] == ["1", "not a test", "none"]
    assert all(field["maxLength"] < 200 for field in fields.values())


def test_an_answer_that_echoes_the_key_does_not_show_it(service):
    service.reply = lambda question: answer(reason=f"Your key is {KEY}")
    assert KEY not in sit(service)[0][0].text


@pytest.mark.parametrize(
    "address", ["", "localhost:80", "ftp://a/v1", "http://me:pw@a/v1", "http://a/v1?key=1", "http://["]
)
def test_an_address_is_never_guessed_and_holds_no_secret(address):
    with pytest.raises(ServiceError, match="address"):
        Service(address, "little")
