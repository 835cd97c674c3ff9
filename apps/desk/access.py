"""Who gets in: the Host and Origin checks, and signing in with a token."""

import hashlib
import hmac
import ipaddress
import os
import re
import socket
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from flask import Blueprint, abort, current_app, redirect, request, session, url_for
from flask.typing import ResponseReturnValue

from ...debate.errors import InputError
from ...models.config.tokens import TOKENS_HELP, users_by_token
from .site import page

pages = Blueprint("access", __name__)

_OPEN_TO_ALL = ("access.sign_in", "static")
_PLAIN_TEXT = {"Content-Type": "text/plain; charset=utf-8"}


@dataclass(frozen=True)
class Access:
    names: frozenset[str]
    """The host names that the desk answers to."""
    users: dict[str, str]
    """Names by token. If there are none, nobody signs in."""

    @classmethod
    def at(cls, host: str, other_names: Sequence[str]) -> Self:
        """The rules for a desk that listens on `host`. Raises `InputError` if others could reach it unsigned."""
        users, is_shared = users_by_token(), bool(other_names) or not _is_loopback(host)
        if not users and is_shared:
            raise InputError(f"Other machines could reach this desk, so people must sign in. {TOKENS_HELP}")
        if not users and os.environ.get("COUNTERPOINT_TOKENS", "").strip():
            raise InputError(f"COUNTERPOINT_TOKENS cannot be read. {TOKENS_HELP}")
        names = ["localhost", host, *other_names, *([socket.gethostname()] if is_shared else [])]
        return cls(frozenset(name.lower() for name in names), users)

    @property
    def cookie_key(self) -> bytes:
        """It signs the sign-in cookie, which therefore outlasts a restart, but not a change to the tokens."""
        return hashlib.sha256(repr(sorted(self.users.items())).encode()).digest()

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
    if access.users and session.get("user") not in access.users.values() and request.endpoint not in _OPEN_TO_ALL:
        session.clear()
        return redirect(url_for("access.sign_in", then=request.full_path if request.method == "GET" else None), 303)
    return None


@pages.route("/sign-in", methods=["GET", "POST"])
def sign_in() -> ResponseReturnValue:
    access: Access = current_app.extensions["access"]
    if not access.users:
        return redirect(url_for("queue.show"), 303)
    if request.method == "GET":
        return page("sign_in.html", refused=False)
    given = request.form.get("token", "").strip().encode()
    for token, user in access.users.items():
        if hmac.compare_digest(given, token.encode()):
            session["user"], session.permanent = user, True
            # After the dot it is a path on this site, whatever it holds.
            return redirect("./" + re.sub(r"^[/\\.]+|\s", "", request.args.get("then", "")), 303)
    return page("sign_in.html", refused=True), 401


@pages.post("/sign-out")
def sign_out() -> ResponseReturnValue:
    session.clear()
    return redirect(url_for("access.sign_in"), 303)
