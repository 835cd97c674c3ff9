"""An e-mail with its attachments. Confluence's "Export to Word", and a web archive, are saved in the same form."""

import base64
import re
from collections.abc import Iterator
from email import message_from_bytes, policy
from email.message import EmailMessage, MIMEPart
from pathlib import PurePath
from typing import cast

from ..debate.errors import InputError
from .evidence import read_text_bytes
from .files import PICTURE_STARTS, SUFFIXES, shown_name
from .lines import one_line
from .omissions import Omissions

_BODY_NAMES = {"text/html": "message.html", "text/plain": "message.txt", "message/rfc822": "message.eml"}
_ADDRESS = re.compile(rb"cid:[^\s\"'<>)]+")


def mail_lines(data: bytes, encoding: str | None, omissions: Omissions) -> Iterator[str]:
    """The recipients are left out: they are people's addresses, and no part of the proposal."""
    message = message_from_bytes(data, EmailMessage, policy=policy.default)
    if "From" in message:
        yield from [f"# {message['Subject']}"] if message["Subject"] else []
        yield from (f"{header}: {message[header]}" for header in ("From", "Date") if header in message)
    parts = list(_shown_parts(message))
    pages = b"".join(_content(part) for part in parts if part.get_content_type() == "text/html")
    inline = {_address(part): part for part in parts if part.get_content_maintype() == "image"}
    inline = {address: part for address, part in inline.items() if address in _ADDRESS.findall(pages)}

    def embedded(address: re.Match[bytes]) -> bytes:
        part = inline.get(address[0])
        return address[0] if part is None else b"data:image;base64," + base64.b64encode(_content(part))

    for part in parts:
        file_name = one_line(shown_name(part.get_filename("")))
        name, content = file_name or _BODY_NAMES.get(part.get_content_type(), "a part"), _content(part)
        if part.get_content_type() == "text/html":  # the page knows where its pictures stand, and how large they are
            content = _ADDRESS.sub(embedded, content)
        if inline.get(_address(part)) is part:
            omissions.bind(content)
        elif content.strip():
            yield from [f"# Attachment: {file_name}"] if file_name else []
            yield _text(content, name, _charset(part) or encoding, omissions)


def _shown_parts(part: MIMEPart) -> Iterator[MIMEPart]:
    """Of a body's alternatives, a mail program shows the last. An invitation's calendar entry is no body."""
    if part.get_content_maintype() != "multipart" or not part.is_multipart():
        yield part
        return
    parts = list(part.iter_parts())
    if part.get_content_subtype() == "alternative":
        parts = [each for each in parts if each.is_multipart() or each.get_content_type() in _BODY_NAMES][-1:] or parts
    for each in parts:
        yield from _shown_parts(each)


def _address(part: MIMEPart) -> bytes:
    return b"cid:" + str(part.get("Content-ID", "")).strip("<> ").encode()


def _charset(part: MIMEPart) -> str | None:
    """Mail programs name Thai's code page in a way that Python does not know."""
    return part.get_content_charset("").replace("windows-", "cp") or None


def _content(part: MIMEPart) -> bytes:
    if part.is_multipart():  # a forwarded message
        return cast(MIMEPart, part.get_payload(0)).as_bytes()
    return cast(bytes, part.get_payload(decode=True))


def _text(content: bytes, name: str, encoding: str | None, omissions: Omissions) -> str:
    try:
        if PurePath(name).suffix.lower() not in SUFFIXES and not content.startswith(PICTURE_STARTS):
            raise InputError(f"{name} is not a document.")
        text = read_text_bytes(content, name, encoding=encoding)
    except InputError as error:
        omissions.add("has parts that were not read", str(error).rstrip("."), needs_human=True, content=content)
        return "[Attachment, not read]"
    for notice in text.notices:
        omissions.add("has parts that were not read whole", notice.text.rstrip("."), needs_human=notice.needs_human)
        omissions.found[-1] = omissions.found[-1]._replace(pictures=notice.pictures)
    for unread in text.provenance.unread_digests:
        omissions.bind(unread)
    return text
