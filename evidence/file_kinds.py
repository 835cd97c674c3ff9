"""What a file in a library folder is: a document, a secret, Counterpoint's own output, or none of these."""

import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Literal

from ..documents.files import PICTURE_SUFFIXES, SUFFIXES
from ..documents.omissions import STRIP_SHAPE

FileKind = Literal["document", "unreadable", "secret", "ignored"]
"""`unreadable` may be evidence, in a format that no reader takes. `ignored` is decoration, code or our own output."""

SAMPLE_BYTES = 16_000
"""How much of a file's start, and of its end, tells its kind."""

# Any other format that cannot be read may be a contract, so only these are passed over in silence.
_NO_DOCUMENT = re.compile(
    r"\.(py[ci]?|[cm]?[jt]sx?|sh|bat|ps1|rb|go|rs|java|php|c|h|cpp|cs|s?css|less|map|toml|ya?ml|ini|cfg|conf|lock|lnk"
    r"|url|svg|ico|gif|woff2?|[ot]tf|eot|exe|dll|so|tmp|log|crt|pub|sqlite(-wal|-shm)?)"
)
_DECORATION = re.compile(r"(?<![a-z])(logo|(fav)?icon|badge|avatar|spacer|banner)s?(?![a-z])")
_LARGEST_ICON = 400  # In pixels, each way.
_SECRET_NAME = re.compile(
    r"(([\w-]*[_-])?(credentials?|secrets?|passwords?|access_?keys|api[_-]?keys?)|token|client_secret.*|kubeconfig"
    r"|service[_-]?account([_-]key)?|_?netrc|htpasswd|pgpass|env|id_(rsa|dsa|ecdsa|ed25519))(\.(json|txt|csv|xlsx|xml))?"
    r"|.*\.(pem|p12|pfx|ppk|jks|kdbx|env|tfstate|tfvars)"
)
# Each needs the key itself, so a page that only explains keys is none.
_SECRET_TEXT = re.compile(
    r"PRIVATE KEY( BLOCK)?-----(\s|\\[rn]|[\w-]+: \S+)*+[\w+/]{20}|\"type\": *\"(service_account|authorized_user)\""
    r"|(?i:secret.access.key|client.secret|refresh.token)\"? *[=:] *\"?[\w+/~.-]{20}"
    r"|\b(sk-(proj|ant)-[\w-]{30}|sk-[A-Za-z0-9]{32}|sk_live_\w{20}|gh[pos]_\w{36}|github_pat_\w{40}|xox[bp]-\d{8})"
)
# Reports say what wrote them. Those of earlier versions are known by their page's policy, or by their last line.
_OWN_START = re.compile(
    r'.{0,400}(<meta name="generator" content="Counterpoint">|img-src data:; base-uri \'none\')'
    r"|\W*source_id\W+title\W+verdict\W+confidence\W+needs_human\W"
    r'|\{"source_id": .*"(error|format_version)": ',
    re.DOTALL,
)
_OWN_LAST_LINE = re.compile(r"Counterpoint · d[0-9a-f]{11} · \d{4}-")
_RECORD_KEYS = (b'"format_version":', b'"stop_reason":', b'"human_decisions":')
_RESULTS_ROW = re.compile(r"source_id: .*; confidence: .*; needs_human: ")


def kind_by_name(path: Path) -> FileKind:
    name, suffix = path.name.lower(), path.suffix.lower()
    if _SECRET_NAME.fullmatch(name):
        return "secret"
    if _NO_DOCUMENT.fullmatch(suffix) or (suffix in PICTURE_SUFFIXES and _DECORATION.search(name)):
        return "ignored"
    return "document" if suffix in SUFFIXES or not suffix else "unreadable"


def kind_by_content(path: Path, start: bytes, end: bytes) -> FileKind | None:
    """What a file's first and last bytes show it to be, whatever it is called."""
    # Without its zero bytes, UTF-16 reads well enough for these patterns.
    first, last = (part.replace(b"\0", b"").decode(errors="ignore") for part in (start, end))
    if not start and (path.name == "results.jsonl" or _is_standard_output(path)):  # We are about to write it.
        return "ignored"
    if _OWN_START.match(first) or _OWN_LAST_LINE.search(last.strip().rpartition("\n")[2]):
        return "ignored"
    if path.suffix.lower() in ("", ".json", ".key") and len(start) < SAMPLE_BYTES and holds_secret(first):
        return "secret"
    if first.startswith("#!/") or (start.startswith(b"\x89PNG") and _is_icon(start)):
        return "ignored"
    return None


def is_record(data: bytes) -> bool:
    """Whether a file is one debate's record as JSON, or several. Their keys may lie anywhere in it."""
    text = data.replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe \r\n")
    return text.startswith((b"{", b"[")) and all(key in text for key in _RECORD_KEYS)


def is_results_row(text: str) -> bool:
    """Whether a passage is from a batch's results, which people save again as a workbook."""
    return bool(_RESULTS_ROW.match(text))


def holds_secret(text: str) -> bool:
    return bool(_SECRET_TEXT.search(text))


def _is_standard_output(path: Path) -> bool:
    with suppress(OSError):
        return os.path.samestat(path.stat(), os.fstat(1))
    return False


def _is_icon(png: bytes) -> bool:
    """A strip is none, since it may be a line of text."""
    width, height = int.from_bytes(png[16:20]), int.from_bytes(png[20:24])
    return 0 < max(width, height) <= _LARGEST_ICON and width < STRIP_SHAPE * height
