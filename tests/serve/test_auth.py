import asyncio
import runpy
from types import SimpleNamespace

import pytest
from langgraph_sdk import Auth
from servers import ROOT, TOKENS

hook = SimpleNamespace(**runpy.run_path(str(ROOT / "apps/serve/auth.py")))
ANN = TOKENS["ann"]


@pytest.mark.parametrize(
    "tokens", ["", "ann", "ann:short", f"system:{ANN}", f"ann:{ANN},bob:{ANN}", f"ann:{ANN},bob:", f":{ANN}"]
)
def test_without_sound_tokens_nobody_is_admitted(monkeypatch, tokens):
    monkeypatch.setenv("COUNTERPOINT_TOKENS", tokens)
    for headers in ({}, {"authorization": f"Bearer {ANN}"}, {b"authorization": b"Bearer short"}):
        with pytest.raises(Auth.exceptions.HTTPException, match="admits nobody"):
            asyncio.run(hook.authenticate(headers))


@pytest.mark.parametrize("nested", [None, "kwargs", "payload"])
def test_a_webhook_is_refused(nested):
    value = {nested: {"webhook": "/done"}} if nested else {"webhook": "/done"}
    context = SimpleNamespace(user=SimpleNamespace(identity="ann"), resource="threads", action="create_run")
    with pytest.raises(Auth.exceptions.HTTPException, match="no webhooks"):
        asyncio.run(hook.own_things_only(context, value))
