"""Asking an OpenAI-compatible service one question."""

import json
import re
import time
from contextlib import suppress
from dataclasses import dataclass, field
from email.utils import parsedate_to_datetime
from typing import TYPE_CHECKING, Any
from urllib.parse import parse_qsl, urlsplit

from predictions.engine.second_opinion.questions import Question
from predictions.language_model.chat import Reply, read_completion, request_body

if TYPE_CHECKING:
    import httpx2

DEFAULT_TIMEOUT = 120  # seconds, which a local model on a small machine may need
MOST_REPLY_BYTES = 1_000_000
TIMED_OUT = "The service did not answer in time."
_HEADERS = {
    "Accept": "application/json",
    "Content-Type": "application/json",
    "User-Agent": "Mapping Workbench",
    "X-Stainless-Raw-Response": "stream",  # the library reads this back, to know that it must not parse the reply
}


class ServiceError(Exception):
    """No question would fare better. The message is for the user, and never quotes the service: it may echo the key."""


class BusyError(Exception):
    """The service asks for a pause, of this many seconds if it says."""

    def __init__(self, status: int, seconds: float | None) -> None:
        super().__init__(f"The service is busy, out of credit or out of order (status {status}).")
        self.seconds = seconds


def address_fault(address: str) -> str:
    """Empty if it can be used. An address is shown and backed up, so it must hold no secret."""
    try:
        parts = urlsplit(address)
        is_whole = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_whole = False
    if not is_whole or not re.fullmatch(r"[!-~]+", address):
        return "The address must be like http://localhost:8080/v1 or https://api.example.org/v1."
    if "@" in parts.netloc or parts.fragment or not re.fullmatch(r"(api-version=[\w.-]+)?", parts.query):
        return "The address may hold no password or key, and nothing after a question mark but api-version."
    return ""


def key_fault(key: str) -> str:
    return "" if re.fullmatch(r"[!-~]*", key) else "The key has a space or an unusual character in it. Copy it again."


@dataclass(frozen=True)
class Service:
    address: str
    model: str
    key: str = field(default="", repr=False)
    timeout: float = DEFAULT_TIMEOUT

    def __post_init__(self) -> None:
        if fault := address_fault(self.address) or key_fault(self.key):
            raise ServiceError(fault)


class Connection:
    """Several threads may ask through one."""

    def __init__(self, service: Service) -> None:
        import openai  # takes a second to import, and most processes never need it

        self._service = service
        address = urlsplit(service.address)
        path = address.path.rstrip("/").removesuffix("/chat/completions")
        self._client = openai.OpenAI(
            base_url=address._replace(path=path, query="").geturl(),
            default_query=dict(parse_qsl(address.query)),
            api_key="replaced in _set_headers",
            timeout=service.timeout,
            max_retries=0,
            http_client=openai.DefaultHttpxClient(
                follow_redirects=False,
                trust_env=address.scheme == "https",  # a proxy could read whatever is sent by plain HTTP
                event_hooks={"request": [self._set_headers], "response": [_raise_for_service]},
            ),
        )

    def close(self) -> None:
        self._client.close()

    def ask(self, question: Question) -> Reply:
        """Raises ServiceError or BusyError. Trouble that may be this question's alone is the reply's fault."""
        import httpx2
        import openai

        deadline, body = time.monotonic() + self._service.timeout, b""
        try:
            request = request_body(question, self._service.model, is_local=self._client.base_url.scheme == "http")
            with self._client.chat.completions.with_streaming_response.create(**request) as response:
                for chunk in response.iter_bytes():
                    if len(body := body + chunk) > MOST_REPLY_BYTES:
                        return Reply(fault="The service's reply was far too long.")
                    if time.monotonic() > deadline:
                        return Reply(fault=TIMED_OUT)
        except (openai.APITimeoutError, httpx2.TimeoutException):
            return Reply(fault=TIMED_OUT)
        except openai.APIStatusError as error:
            hint = " Check the model's name, and that it has structured outputs." if error.status_code == 400 else ""
            return Reply(fault=f"The service turned the question down, with status {error.status_code}.{hint}")
        except (openai.APIConnectionError, httpx2.HTTPError) as error:
            if isinstance(error.__cause__, ServiceError | BusyError):
                raise error.__cause__ from None
            raise ServiceError(_connection_fault(error)) from None
        try:
            completion: Any = json.loads(body)
        except (ValueError, RecursionError):
            return Reply(fault="The service's reply was not JSON. Check the address.")
        reply = read_completion(completion)
        return reply._replace(text=reply.text.replace(self._service.key, "[key]")) if self._is_secret() else reply

    def _is_secret(self) -> bool:
        """Local services are often given a word such as "none" for a key, which an answer may rightly hold."""
        return len(self._service.key) >= 12

    def _set_headers(self, request: "httpx2.Request") -> None:
        """The library adds keys, ids and headers that it finds in the environment. Only the admin's key may go."""
        request.headers.clear()
        request.headers.update(
            {**_HEADERS, "Host": request.url.netloc.decode(), "Content-Length": str(len(request.content))}
        )
        if key := self._service.key:
            request.headers["Authorization"] = f"Bearer {key}"
            if "/openai/" in request.url.path:  # Azure's
                request.headers["api-key"] = key


def _raise_for_service(response: "httpx2.Response") -> None:
    status = response.status_code
    if status in (408, 429) or status >= 500:
        raise BusyError(status, _seconds_to_wait(response.headers.get("Retry-After", "")))
    if 300 <= status < 400:
        raise ServiceError("The service pointed to another address, which was not followed. Give its final address.")
    if status in (401, 403):
        raise ServiceError(f"The service did not accept the key (status {status}).")
    if status in (404, 405):
        raise ServiceError("The service knows no such model or address. An address usually ends in /v1.")


def _seconds_to_wait(retry_after: str) -> float | None:
    if re.fullmatch(r"[0-9]{1,9}(\.[0-9]+)?", retry_after):
        return float(retry_after)
    with suppress(ValueError, OverflowError):
        return max(parsedate_to_datetime(retry_after).timestamp() - time.time(), 0)
    return None


def _connection_fault(error: Exception) -> str:
    if "CERTIFICATE" in str(error.__cause__).upper():
        return "The service's certificate is not trusted by this machine."
    return "The service could not be reached, or hung up. Check the address, and that the service is running."
