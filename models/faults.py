"""What a failed call means, by its status and by the complaints that providers document."""

import re
import time
from collections.abc import Iterator
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from typing import Any, Literal, cast

from langchain_core import exceptions as standard

Kind = Literal[
    "transient",
    "rate_limited",
    "timed_out",
    "invalid",
    "cut_off",
    "overflow",
    "doubtful",
    "unsupported",
    "access",
    "refused",
]

_STATUS_OF: dict[type[Exception], int] = {
    standard.ModelInvalidRequestError: 400,
    standard.ModelAuthenticationError: 401,
    standard.ModelPermissionDeniedError: 403,
    standard.ModelNotFoundError: 404,
    standard.ContextOverflowError: 413,
    standard.ModelRateLimitError: 429,
    standard.ModelAPIError: 500,
}
"""For LangChain's standard errors, where they carry no status of their own."""

_OVERFLOW = re.compile(
    r"context[ _](length|size|window|limit)|maximum model length|prompt is too long|input token(s exceed| count)",
    re.IGNORECASE,
)
_WINDOW = re.compile(
    r"(?:context length (?:is|of)(?: only)?|model length of|context size \(|n_ctx:|tokens allowed \(?"
    r"|limit of|tokens >|\+ \d+ >|max_model_len ?[=(])\s*(\d[\d,]{2,})",
    re.IGNORECASE,
)
_TOO_LARGE_FOR_RATE = re.compile(r"request too large.*?\blimit:? (\d[\d,]{2,})", re.IGNORECASE)
_RAN_OUT = re.compile(r"output limit was reached|max completion tokens reached", re.IGNORECASE)
_NO_QUOTA = re.compile(r"\blimit:? 0\b|per[ _-]?day|daily", re.IGNORECASE)
_NO_CREDIT = re.compile(r"insufficient_quota|credit balance|spend_limit_|specified [\w ]*usage limits", re.IGNORECASE)
_FILTERED = re.compile(r"content[_ ](filter|policy)|was flagged", re.IGNORECASE)
# Gemini, DeepSeek, Mistral and OpenRouter answer these two with a 400.
_BAD_KEY = re.compile(r"api key (not valid|expired)|valid api key", re.IGNORECASE)
_NO_MODEL = re.compile(r"model not exist|not a valid model|invalid model", re.IGNORECASE)
_WAIT = re.compile(r"(?:retry|try again) (?:in|after) ((?:[\d.]+ ?[a-z]+ ?)+)", re.IGNORECASE)
_SPAN = re.compile(r"(\d+(?:\.\d+)?) ?(ms|milli|h|m|s)")
_SECONDS_IN = {"ms": 0.001, "milli": 0.001, "s": 1, "m": 60, "h": 3600}
# These hold our own request or the model's reply, whose words are not the server's complaint.
_ECHOES = ("input", "flagged_input", "messages", "failed_generation")

_FIELD_OF_PROVIDER = "For its provider in counterpoint.toml, set"
_FIXES = {
    r"effort|thinking": "Change or remove `reasoning_effort`.",
    r"temperature": f"Remove any `temperature`. {_FIELD_OF_PROVIDER} `thinks = true`, and none is sent.",
    r"max_\w*tokens": f"Lower `max_tokens` for this role. Or: {_FIELD_OF_PROVIDER} `token_limit_field`.",
    r"cache": f'{_FIELD_OF_PROVIDER} `cache_marks = "none"`.',
    r"format|json|schema|tool": f'{_FIELD_OF_PROVIDER} `reply_mode` to "json_object" or "prompted".',
}
"""The setting to change, by what a refusal mentions."""
_CHECK_URL = "Check the base URL: it usually ends in /v1."
TRY_LATER = "Try again later, or set a `fallback_model`."
RAISE_LIMIT = "Raise `max_tokens` for this role, or lower `reasoning_effort`."
REWORD = "Reword the text, or choose another model."


@dataclass(eq=False)
class Fault(Exception):
    kind: Kind
    cause: str
    fix: str = ""
    wait: float | None = None
    """How long the server asked us to wait."""
    window: int | None = None
    may_be_billed: bool = False

    def __str__(self) -> str:
        return self.cause


def fault_of(error: Exception, address: str | None, key_variable: str | None) -> Fault:
    """What an error from a model means. `address` is None for a caller's model whose server we do not know."""
    response: Any = getattr(error, "response", None)
    standard_status = next((status for kind, status in _STATUS_OF.items() if isinstance(error, kind)), None)
    status = getattr(error, "status_code", None) or getattr(response, "status_code", None) or standard_status
    body: Any = getattr(error, "body", None) or str(error)
    if error.args and isinstance(error.args[0], dict):  # OpenRouter puts an upstream error in a reply with status 200
        body = cast(Any, error.args[0])
        status = body["code"] if body.get("code") in range(400, 600) else 502
    where = address or "the model"
    if status in (None, 200) and (fault := _no_reply(error, where)):
        return fault
    said = " ".join(" ".join(_words(body)).split())
    shown = "an HTML page" if re.match(r"<!doctype|<html", said, re.IGNORECASE) else _message(body) or said
    cause = f"{where} answered {status}: {shown}" if status else f"{where} failed: {shown}"
    if isinstance(error, standard.ModelRefusalError) or _FILTERED.search(said):
        return Fault("refused", f"a content filter stopped it ({shown})", REWORD)
    if fault := _no_access(status, said, cause, key_variable) or _bad_size(error, status, said, cause, body):
        return fault
    if status == 429:
        fix = "Check the account's rate limits, or lower --concurrency."
        return Fault("rate_limited", cause, fix, wait=_asked_wait(response, said))
    if status in (400, 422):
        return Fault("unsupported", f"{where} answered {status}: {said}", _fix(said, "Check the model's name."))
    if status in (408, 409) or (status or 0) >= 500 or getattr(error, "is_retryable", False):
        return Fault("transient", cause, TRY_LATER, wait=_asked_wait(response, said))
    if status not in (None, 200):
        return Fault("refused", cause, _CHECK_URL)
    if address and isinstance(error, IndexError):  # how LangChain takes an empty `choices`, which a busy relay may send
        return Fault("transient", f"{where} sent no choices", f"{TRY_LATER} {_CHECK_URL}", may_be_billed=True)
    # LangChain would not send the request, or could not read the reply.
    fix = f"Check that it speaks the provider's `api`. {_CHECK_URL}" if address else "Check how it is set up."
    fix = _fix(said, fix) if "is not supported" in said else fix
    return Fault("refused", f"{where} raised {type(error).__name__}: {shown}", fix, may_be_billed=True)


def _fix(said: str, otherwise: str) -> str:
    return next((fix for about, fix in _FIXES.items() if re.search(about, said)), otherwise)


def _no_reply(error: Exception, where: str) -> Fault | None:
    # By name too, because each SDK and each HTTP library has classes of its own for these.
    names = " ".join(kind.__name__ for link in _chain(error) for kind in type(link).__mro__)
    if "ConnectError" in names or "ConnectTimeout" in names or "ConnectionRefusedError" in names:
        return Fault("transient", f"{where} cannot be reached", f"Start the server, or check the network. {_CHECK_URL}")
    if isinstance(error, standard.ModelTimeoutError | TimeoutError) or "Timeout" in names:
        return Fault("timed_out", f"{where} did not answer in time", "Raise `timeout`.", may_be_billed=True)
    if isinstance(error, standard.ModelConnectionError | ConnectionError) or re.search("Connection|Transport", names):
        return Fault("transient", f"{where} dropped the connection", TRY_LATER, may_be_billed=True)
    return None


def _chain(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__cause__


def _no_access(status: int | None, said: str, cause: str, key_variable: str | None) -> Fault | None:
    """A fault that every other debate would meet too."""
    if status == 402 or _NO_CREDIT.search(said):
        return Fault("access", cause, "The account is out of credit or at its spend limit: top it up, or raise that.")
    if status == 429 and _NO_QUOTA.search(said):
        fix = "The account's quota for this model is zero, or used up for the day: raise it, or choose another model."
        return Fault("access", cause, fix)
    if status in (401, 403) or _BAD_KEY.search(said):
        return Fault("access", cause, f"Set {key_variable or 'its key'} to a key that may use this model.")
    if status in (404, 405) or _NO_MODEL.search(said):
        return Fault("access", cause, f"Check the model's name, and that it has not been shut down. {_CHECK_URL}")
    return None


def _bad_size(error: Exception, status: int | None, said: str, cause: str, body: Any) -> Fault | None:
    """A prompt that was too long, or a reply that the server gave up on."""
    if too_large := _TOO_LARGE_FOR_RATE.search(said):
        # No wait lets through a request for more than a minute's tokens, so that limit acts as a window.
        return Fault("overflow", cause, window=int(too_large[1].replace(",", "")))
    if status == 400 and _RAN_OUT.search(str(body)):
        return Fault("cut_off", "the reply was cut off at its token limit", RAISE_LIMIT)
    if "json_validate_failed" in said:  # Groq checks a reply after it is written
        return Fault("invalid", "the reply did not match the schema", may_be_billed=True)
    is_overflow = status == 413 or isinstance(error, standard.ContextOverflowError) or _OVERFLOW.search(said)
    # Groq's complaint about a reply's limit mentions the window too.
    if is_overflow and status != 429 and "must be less than" not in said:
        window = _WINDOW.search(said)
        return Fault("overflow", cause, window=int(window[1].replace(",", "")) if window else None)
    return None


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
    """From Retry-After, in seconds or as a date, or else from the message, as in "try again in 1m12s"."""
    value = getattr(response, "headers", {}).get("retry-after", "").strip()
    if re.fullmatch(r"\d+(\.\d+)?", value):
        return float(value)
    try:
        return max(parsedate_to_datetime(value).timestamp() - time.time(), 0)
    except ValueError:
        found = _WAIT.search(said)
        spans = _SPAN.findall(found[1].lower()) if found else []
        return sum(float(number) * _SECONDS_IN[unit] for number, unit in spans) if spans else None
