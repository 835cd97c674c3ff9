"""What a failed call means, whatever words the server used for it."""

import re
import time
from collections.abc import Iterator
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from typing import Any, Literal, cast

Kind = Literal["passing", "timed_out", "invalid", "cut_off", "overflow", "doubtful", "unsupported", "access", "refused"]

_OVERFLOW = re.compile(
    r"context[ _](length|size|window)|maximum (model|context) length|max_model_len|too many (input )?tokens"
    r"|(prompt|input|request) is too long|input token(s exceed| count)|exceed_context|ContextWindowExceeded",
    re.IGNORECASE,
)
_WINDOW = re.compile(
    r"(?:context length (?:is|of)(?: only)?|model length of|context size \(|n_ctx:|tokens allowed \(?"
    r"|limit of|tokens >|max_model_len ?[=(])\s*(\d[\d,]{2,})",
    re.IGNORECASE,
)
_NO_CREDIT = re.compile(r"insufficient[_ ](quota|balance|credits?|funds)|credit balance", re.IGNORECASE)
_BAD_KEY = re.compile(
    r"api[_ ]key[_ ](not valid|invalid|expired)|(invalid|incorrect|valid)[_ ]api[_ ]key", re.IGNORECASE
)
_NO_MODEL = re.compile(r"model[_ ]not[_ ](found|exist)|not a valid model|invalid model", re.IGNORECASE)
_FILTERED = re.compile(r"content[_ ](filter|policy|management)|content exists risk|was flagged", re.IGNORECASE)
_WAIT = re.compile(r"(?:retry|try again) in (\d+(?:\.\d+)?) ?(ms|s)", re.IGNORECASE)
# These hold our own request, whose words are not the server's complaint.
_ECHOES = ("input", "flagged_input", "messages")

_CHECK_URL = "Check the base URL: it usually ends in /v1."
TRY_LATER = "Try again later, or set a `fallback_model`."
REWORD = "Reword the text, or choose another model."


@dataclass(eq=False)
class Fault(Exception):
    kind: Kind
    cause: str
    fix: str = ""
    wait: float | None = None
    """How long the server asked us to wait."""
    rate_limited: bool = False
    window: int | None = None
    may_be_billed: bool = False

    def __str__(self) -> str:
        return self.cause


def fault_of(error: Exception, address: str, key_variable: str | None) -> Fault:
    """Reads the OpenAI SDK's errors, and those of other SDKs that carry a `status_code`."""
    response: Any = getattr(error, "response", None)
    status = getattr(error, "status_code", None) or getattr(response, "status_code", None)
    body: Any = getattr(error, "body", None) or str(error)
    if error.args and isinstance(error.args[0], dict):  # an error inside a reply with status 200
        body = cast(Any, error.args[0])
        status = body["code"] if body.get("code") in range(400, 600) else status
    return _no_reply(error, status, address) or _refusal(status, body, response, address, key_variable)


def _no_reply(error: Exception, status: int | None, address: str) -> Fault | None:
    lineage = " ".join(kind.__name__ for link in _chain(error) for kind in type(link).__mro__)
    if status and status != 200:
        return None
    if "Timeout" in lineage:
        return Fault("timed_out", f"{address} did not answer in time", "Raise `timeout`.", may_be_billed=True)
    if "ConnectError" in lineage or "ConnectionRefusedError" in lineage:
        return Fault("passing", f"{address} cannot be reached", f"Start the server, or check the network. {_CHECK_URL}")
    if "Connection" in lineage:
        return Fault("passing", f"{address} dropped the connection", TRY_LATER, may_be_billed=True)
    if "JSONDecodeError" in lineage or "Unexpected response type" in str(error):
        return Fault("passing", f"{address} sent an HTML page or other text, not an API reply", _CHECK_URL)
    if "'choices'" in str(error) or isinstance(error, IndexError):
        return Fault("passing", f"{address} sent a reply with no choices", TRY_LATER)
    return None


def _chain(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__cause__


def _refusal(status: int | None, body: Any, response: Any, address: str, key_variable: str | None) -> Fault:
    said = " ".join(" ".join(_words(body)).split())
    shown = "an HTML page" if re.match(r"<!doctype|<html", said, re.IGNORECASE) else _message(body) or said
    cause = f"{address} answered {status}: {shown}" if status and status != 200 else f"{address} failed: {shown}"
    if status == 402 or _NO_CREDIT.search(said):
        return Fault("access", cause, "The account is out of credit or quota: top it up, or choose another model.")
    if _FILTERED.search(said):
        return Fault("refused", f"a content filter stopped it ({shown})", REWORD)
    if status in (401, 403) or _BAD_KEY.search(said):
        return Fault("access", cause, f"Set {key_variable or 'its key'} to a key that may use this model.")
    if status in (404, 405) or _NO_MODEL.search(said):
        return Fault("access", cause, f"Check the model's name. {_CHECK_URL}")
    if status == 429:
        fix = "Set `requests_per_minute` for the provider, or lower --concurrency."
        return Fault("passing", cause, fix, wait=_asked_wait(response, said), rate_limited=True)
    if status == 413 or _OVERFLOW.search(said):
        window = _WINDOW.search(said)
        return Fault("overflow", cause, window=int(window[1].replace(",", "")) if window else None)
    if status in (400, 422):
        return Fault("unsupported", f"{address} answered {status}: {said}", "Check the model's name and settings.")
    if status is None or status in (200, 408, 409) or status >= 500:
        return Fault("passing", cause, TRY_LATER, wait=_asked_wait(response, said))
    return Fault("refused", cause, _CHECK_URL)


def _words(body: Any) -> Iterator[str]:
    """All that an error says, however it is nested."""
    if isinstance(body, list):
        for item in cast(list[Any], body):
            yield from _words(item)
    elif isinstance(body, dict):
        for key, value in cast(dict[str, Any], body).items():
            if key == "n_ctx":
                yield "n_ctx:"
            if key not in _ECHOES:
                yield from _words(value)
    elif body is not None:
        yield str(body)


def _message(body: Any) -> str | None:
    match body:
        case [first, *_]:
            return _message(first)
        case {"error": inner} | {"message": inner}:
            return _message(inner)
        case str():
            return " ".join(body.split())
        case _:
            return None


def _asked_wait(response: Any, said: str) -> float | None:
    """From Retry-After, in seconds or as a date, or else from the message, where Gemini puts it."""
    value = getattr(response, "headers", {}).get("retry-after", "").strip()
    if re.fullmatch(r"\d+(\.\d+)?", value):
        return float(value)
    try:
        return max(parsedate_to_datetime(value).timestamp() - time.time(), 0)
    except ValueError:
        found = _WAIT.search(said)
        return float(found[1]) / (1000 if found[2].lower() == "ms" else 1) if found else None
