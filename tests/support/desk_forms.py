"""Sending the desk's forms, and reading its pages, without a browser."""

import io
import time

from bs4 import BeautifulSoup

OWN = {"Origin": "http://localhost"}


def text_of(response, selector="main"):
    return " ".join(BeautifulSoup(response.text, "html.parser").select_one(selector).get_text().split())


def hand_in(client, *named_files, address="/new", confirmed=True, **fields):
    uploads = [(io.BytesIO(body if isinstance(body, bytes) else body.encode()), name) for name, body in named_files]
    response = client.post(address, data={"files": uploads, **fields}, headers=OWN)
    is_held = (response.location or "").endswith("/confirm")
    return client.post(response.location, headers=OWN) if is_held and confirmed else response


def outcome(client, response):
    """The page that an upload ends on."""
    while "data-every" in (page := client.get(response.location, follow_redirects=True)).text:
        time.sleep(0.02)
    return page


def token_of(name):
    return name.ljust(16, "x")


def signed_in(app, name):
    client = app.test_client()
    assert client.post("/sign-in", data={"token": token_of(name)}, headers=OWN).status_code == 303
    return client


def release(client, debate, text="The answer.", **fields):
    """Open the note as a decider does, and release these words."""
    address = f"/debates/{debate}/note"
    standing = BeautifulSoup(client.get(address).text, "html.parser").select_one("[name=standing]")["value"]
    return client.post(address, data={"standing": standing, "text": text, **fields}, headers=OWN)
