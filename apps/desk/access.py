"""Who gets in: the Host and Origin checks, signing in with a token, and what an author may reach."""

import hashlib
import hmac
import ipaddress
import os
import re
import secrets
import socket
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self
from urllib.parse import urlsplit

from flask import Blueprint, abort, current_app, g, redirect, request, session, url_for
from flask.typing import ResponseReturnValue

from ...debate.errors import InputError
from ...models.config.tokens import AUTHORS, DECIDERS, TOKENS_HELP, users_by_token
from ...runs.authors import senders
from .site import desk, field, is_author, page, refuse, typed_words, user

pages = Blueprint("access", __name__)

_OPEN_TO_ALL = ("access.sign_in", "static")
_OPEN_TO_AUTHORS = (
    *("access.sign_out", "authors.mine", "authors.proposal", "authors.copy", "authors.send_proof"),
    *("submitting.new", "submitting.confirm", "submitting.retry_or_remove"),
)
"""And only for their own proposals and uploads. A route that is not named here is for deciders."""
_PLAIN_TEXT = {"Content-Type": "text/plain; charset=utf-8"}


@dataclass(frozen=True)
class Access:
    names: frozenset[str]
    """The host names that the desk answers to."""
    users: dict[str, str]
    """Names by token. If there are none, nobody signs in."""
    authors: frozenset[str] = frozenset()
    """Those of the names who only hand in."""

    @classmethod
    def at(cls, host: str, other_names: Sequence[str]) -> Self:
        """The rules for a desk that listens on `host`. Raises `InputError` if others could reach it unsigned."""
        users, is_shared = users_by_token(), bool(other_names) or not _is_loopback(host)
        authors = users_by_token(AUTHORS)
        for variable, found in ((DECIDERS, users), (AUTHORS, authors)):
            if not found and os.environ.get(variable, "").strip():
                raise InputError(f"{variable} cannot be read. {TOKENS_HELP.replace(DECIDERS, variable)}")
        if authors and (not users or users.keys() & authors.keys() or set(users.values()) & set(authors.values())):
            raise InputError(f"{AUTHORS} needs deciders in {DECIDERS}, and may share no name or token with it.")
        if not users and is_shared:
            raise InputError(f"Other machines could reach this desk, so people must sign in. {TOKENS_HELP}")
        names = ["localhost", host, *other_names, *([socket.gethostname()] if is_shared else [])]
        return cls(frozenset(name.lower() for name in names), users | authors, frozenset(authors.values()))

    @property
    def cookie_key(self) -> bytes:
        """It signs the sign-in cookie, which therefore outlasts a restart, but not a change to the tokens."""
        return hashlib.sha256(repr([sorted(self.users.items()), sorted(self.authors)]).encode()).digest()

    def answers_to(self, host: str) -> bool:
        """Another site can point its own name at this machine, but it cannot do that with a bare address."""
        name = re.sub(r":\d+$", "", host).strip("[]").lower()
        return name in self.names or _is_loopback(name) or bool(self.users and _address(name))


def _address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None


def _is_loopback(host: str) -> bool:
    return address.is_loopback if (address := _address(host)) else host == "localhost"


@pages.before_app_request
def admit() -> ResponseReturnValue | None:
    access: Access = current_app.extensions["access"]
    # Not `request.host`, which is empty for a name with an underscore, such as a container's.
    host = request.headers.get("Host", "")
    if not access.answers_to(host):
        # Plain text, since the links on a page would be built from this Host.
        return "This desk does not answer to that name. Start it with --allow-host NAME.", 400, _PLAIN_TEXT
    # Browsers name the page that sent a form, and another site cannot forge that.
    if request.method == "POST" and (request.origin or "").partition("://")[2] != host:
        abort(403)
    g.user = desk().inbox.signed_in(session.get("key", "")) if access.users else None
    if not access.users or request.endpoint in _OPEN_TO_ALL:
        return None
    if not user():
        if request.method != "POST" or request.endpoint == "access.sign_out":
            return redirect(
                url_for("access.sign_in", then=None if request.method == "POST" else request.full_path), 303
            )
        return page("sign_in.html", refused=False, typed=typed_words(), then=urlsplit(request.referrer or "").path), 401
    if field("signer") not in ("", user()):
        refuse("other_signer", 409)
    if is_author() and request.endpoint == "queue.show":
        return redirect(url_for("authors.mine"), 303)
    if is_author() and not (request.endpoint in _OPEN_TO_AUTHORS and _is_own(**request.view_args or {})):
        abort(404)  # The same as for what does not exist, so that nothing can be learnt by trying addresses.
    return None


def _is_own(debate_id: str | None = None, upload: str | None = None, **_: object) -> bool:
    if upload:
        return {one.sender for one in desk().inbox.of_upload(upload)} == {user()}
    return not debate_id or user() in senders(desk().store, debate_id)


@pages.route("/sign-in", methods=["GET", "POST"])
def sign_in() -> ResponseReturnValue:
    access: Access = current_app.extensions["access"]
    if not access.users:
        return redirect(url_for("queue.show"), 303)
    if request.method == "GET":
        return page("sign_in.html", refused=False, typed=None)
    given = request.form.get("token", "").strip().encode()
    for token, name in access.users.items():
        if hmac.compare_digest(given, token.encode()):
            desk().inbox.sign_out(session.get("key", ""))
            session["key"], session.permanent = secrets.token_hex(16), True
            desk().inbox.sign_in(session["key"], name)
            # After the dot it is a path on this site, whatever it holds.
            return redirect("./" + re.sub(r"^[/\\.]+|\s", "", request.args.get("then", "")), 303)
    return page("sign_in.html", refused=True, typed=None), 401


@pages.post("/sign-out")
def sign_out() -> ResponseReturnValue:
    desk().inbox.sign_out(session.get("key", ""))  # A copy of the cookie must stop working too.
    session.clear()
    return redirect(url_for("access.sign_in"), 303)
