import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from huggingface_hub import hf_hub_download
from tiny_llama import SMOLLM3, WINDOW, write_tiny_llama
from tokenizers import Tokenizer

from counterpoint.debate.errors import InputError, ModelError
from counterpoint.models.local.conversion import convert
from counterpoint.models.local.engine import Server, _cores, compact_grammar, serve

SMALLEST = "HuggingFaceTB/SmolLM2-135M-Instruct"


def quiet(line):
    pass


@pytest.fixture(autouse=True)
def one_thread(monkeypatch):
    monkeypatch.setenv("COUNTERPOINT_THREADS", "1")


@pytest.fixture
def tiny(tmp_path):
    write_tiny_llama(tmp_path)
    convert(tmp_path, tmp_path / "tiny.gguf")
    return tmp_path / "tiny.gguf"


@pytest.fixture
def smallest():
    server = serve(SMALLEST, None, quiet)
    headers = {"Authorization": f"Bearer {server.api_key}"}
    with httpx.Client(base_url=server.base_url.removesuffix("/v1"), headers=headers, timeout=60) as client:
        yield client


def ask(client, question, **options):
    request = {"messages": [{"role": "user", "content": question}], "temperature": 0, "max_tokens": 12} | options
    reply = client.post("/v1/chat/completions", json=request).json()
    return reply["choices"][0]["message"]["content"], reply["usage"]


def test_one_silent_server_on_loopback_behind_a_key(tiny, capfd):
    with ThreadPoolExecutor() as pool:
        (server,) = set(pool.map(lambda _: serve(str(tiny), None, quiet), range(3)))
    assert server.base_url.startswith("http://127.0.0.1:")
    assert server.window == WINDOW
    assert server.api_key not in repr(server)
    assert httpx.post(f"{server.base_url}/chat/completions", json={}).status_code == 401
    assert httpx.get(server.base_url.removesuffix("v1")).status_code == 404
    assert capfd.readouterr() == ("", "")


def test_a_converted_smollm3_splits_text_as_the_original_does_and_is_told_not_to_think(tmp_path):
    tensors = write_tiny_llama(tmp_path, **SMOLLM3)
    convert(tmp_path, tmp_path / "m.gguf")
    server = serve(str(tmp_path / "m.gguf"), None, quiet)
    text = "the plan 1234 51234"
    headers = {"Authorization": f"Bearer {server.api_key}"}
    with httpx.Client(base_url=server.base_url.removesuffix("/v1"), headers=headers) as client:
        tokens = client.post("/tokenize", json={"content": text, "add_special": True}).json()["tokens"]
        prompt = client.post("/apply-template", json={"messages": [{"role": "user", "content": text}]}).json()
    assert tokens == Tokenizer.from_file(str(tmp_path / "tokenizer.json")).encode(text).ids
    assert prompt["prompt"] == text
    assert server.weights == sum(tensor.size for tensor in tensors.values())


@pytest.mark.parametrize(("billions", "is_small"), [(0.135, True), (3.1, True), (7.2, False), (70, False)])
def test_a_model_is_small_by_its_size(billions, is_small):
    assert Server("", "", WINDOW, int(billions * 1e9)).is_small == is_small


@pytest.mark.parametrize("keep", [0, 100, 5000, -1000])
def test_a_damaged_file_is_an_error_not_a_crash(tiny, capfd, keep):
    tiny.write_bytes(tiny.read_bytes()[:keep])
    with pytest.raises(ModelError, match="damaged"):
        serve(str(tiny), None, quiet)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("threads", ["0", "-1", "many"])
def test_a_wrong_thread_count_is_refused(tiny, monkeypatch, threads):
    monkeypatch.setenv("COUNTERPOINT_THREADS", threads)
    with pytest.raises(InputError, match="COUNTERPOINT_THREADS"):
        serve(str(tiny), None, quiet)


@pytest.mark.parametrize(("quota", "cores"), [("max 100000", 4), ("200000 100000", 2), ("50000 100000", 1)])
def test_threads_leave_out_hyperthreads_and_keep_to_the_quota(tmp_path, monkeypatch, quota, cores):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(8)), raising=False)
    files = {f"devices/system/cpu/cpu{n}/topology/thread_siblings_list": f"{n % 4},{n % 4 + 4}" for n in range(8)}
    for name, text in (files | {"fs/cgroup/cpu.max": quota}).items():
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).write_text(text)
    assert _cores(tmp_path) == cores


def test_the_converted_model_answers_and_reuses_its_prefix(smallest):
    assert "Paris" in ask(smallest, "What is the capital of France?")[0]
    _, usage = ask(smallest, "What is the capital of France? Be brief.", max_tokens=1)
    assert usage["prompt_tokens"] - usage["prompt_tokens_details"]["cached_tokens"] < 12


def test_tokens_are_those_of_the_original_tokenizer(smallest):
    original = Tokenizer.from_file(hf_hub_download(SMALLEST, "tokenizer.json"))
    for text in ("It's  $1,250.50\n\n  😀<|im_end|>", "ปัญญาประดิษฐ์มีส่วนร่วม ๑๒๓ บาท", "Chiến dịch tiếp thị 1.200 đồng"):
        tokens = smallest.post("/tokenize", json={"content": text, "add_special": True}).json()["tokens"]
        assert tokens == original.encode(text).ids


def test_the_compact_grammar_is_enforced(smallest):
    fields = {"ids": {"type": "array", "prefixItems": [{"const": "Z7"}], "items": False, "minItems": 1}}
    fields["n"] = {"enum": [713, 977]}
    schema = {"type": "object", "properties": fields, "required": list(fields), "additionalProperties": False}
    reply, _ = ask(smallest, "Write a poem.", grammar=compact_grammar(schema), max_tokens=40)
    assert reply in [json.dumps({"ids": ["Z7"], "n": n}) for n in (713, 977)]


def test_ctrl_c_ends_the_process_while_a_call_is_open(tmp_path):
    write_tiny_llama(tmp_path, max_position_embeddings=200_000)
    convert(tmp_path, tmp_path / "m.gguf")
    script = f"""
import asyncio, signal, sys
from counterpoint.models import loop
from counterpoint.models.client import embedded_client
from counterpoint.models.local.engine import serve
server = serve({str(tmp_path / "m.gguf")!r}, 200_000, lambda line: None)
endless = dict(prompt="a", max_tokens=190_000, ignore_eos=True, grammar='root ::= "a" root')
key = dict(Authorization="Bearer " + server.api_key)
async def leave_open():
    call = asyncio.create_task(embedded_client().post(server.base_url + "/completions", json=endless, headers=key))
    call.add_done_callback(lambda call: call.exception())
    await asyncio.wait([call], timeout=0.5)
    return call
call = loop.wait_for(leave_open())
assert not call.done()
try:
    signal.raise_signal(signal.SIGINT)
except KeyboardInterrupt:
    sys.exit(130)
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=60)
    assert (result.returncode, result.stdout, result.stderr) == (130, b"", b"")
