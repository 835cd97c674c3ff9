"""What a failed call means, whatever words the server used for it."""

import re
import time
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from typing import Any, Literal

Kind = Literal["passing", "timed_out", "invalid", "cut_off", "overflow", "unsupported", "access", "refused"]

_OVERFLOW = re.compile(
    r"context[ _](length|size|window)|maximum (model|context) length|max_model_len|too many (input )?tokens"
    r"|(prompt|input|request) is too long|input token count|exceed_context",
    re.IGNORECASE,
)
_WINDOW = re.compile(
    r"(?:context length (?:is|of)(?: only)?|model length of|context size \(|n_ctx['\"]?:|tokens allowed \("
    r"|limit of|tokens >|max_model_len ?[=(])\s*(\d[\d,]{2,})",
    re.IGNORECASE,
)
_NO_CREDIT = re.compile(r"insufficient[_ ](quota|balance|credits?|funds)|credit balance", re.IGNORECASE)
_BAD_KEY = re.compile(
    r"api[_ ]key[_ ](not valid|invalid|expired)|(invalid|incorrect|valid)[_ ]api[_ ]key", re.IGNORECASE
)
_FILTERED = re.compile(r"content[_ ](filter|policy|management)|content exists risk", re.IGNORECASE)


@dataclass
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
    said = " ".join(str(getattr(error, "body", None) or error).split())
    shown = _message(getattr(error, "body", None)) or said
    lineage = " ".join(kind.__name__ for link in (error, error.__cause__) for kind in type(link).__mro__)
    check_url = "Check the base URL: it usually ends in /v1."
    if "Timeout" in lineage:
        return Fault("timed_out", f"{address} did not answer in time", "Raise `timeout`.", may_be_billed=True)
    if "ConnectError" in lineage or "ConnectionRefusedError" in lineage:
        return Fault("passing", f"{address} cannot be reached", f"Start the server, or check the network. {check_url}")
    if "Connection" in lineage:
        return Fault("passing", f"{address} dropped the connection", "Try again later.", may_be_billed=True)

    cause = f"{address} answered {status}: {shown}" if status and status != 200 else f"{address} failed: {shown}"
    if status == 402 or _NO_CREDIT.search(said):
        return Fault("access", cause, "The account is out of credit or quota: top it up, or choose another model.")
    if status in (401, 403) or _BAD_KEY.search(said):
        return Fault("access", cause, f"Set {key_variable or 'the key'} to a key that may use this model.")
    if status in (404, 405):
        return Fault("access", cause, f"Check the model's name. {check_url}")
    if status != 429 and (status == 413 or _OVERFLOW.search(said) or "ContextOverflow" in lineage):
        window = _WINDOW.search(said)
        return Fault("overflow", cause, window=int(window[1].replace(",", "")) if window else None)
    if _FILTERED.search(said) or "Refusal" in lineage:
        return Fault("refused", f"a content filter stopped it ({shown})", "Reword the text, or choose another model.")
    if status in (400, 422):
        return Fault("unsupported", f"{address} answered {status}: {said}", "Check the model's name and settings.")
    if status == 429:
        fix = "Set `requests_per_minute` for the provider, or lower --concurrency."
        return Fault("passing", cause, fix, wait=_retry_after(response), rate_limited=True)
    if re.search(r"<!doctype|<html|Unexpected response type|JSONDecodeError", said + lineage, re.I) and status == 200:
        return Fault("passing", f"{address} sent an HTML page or other text, not an API reply", check_url)
    if re.search(r"'choices'|IndexError", said + lineage):
        return Fault("passing", f"{address} sent a reply with no choices", "Try again later, or choose another model.")
    if status is None or status in (200, 408, 409) or status >= 500:
        return Fault("passing", cause, "Try again later, or set a `fallback_model`.", wait=_retry_after(response))
    return Fault("refused", cause, check_url)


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


def _retry_after(response: Any) -> float | None:
    value = getattr(response, "headers", {}).get("retry-after", "").strip()
    if re.fullmatch(r"\d+(\.\d+)?", value):
        return float(value)
    try:
        return max(parsedate_to_datetime(value).timestamp() - time.time(), 0)
    except ValueError:
        return None
