"""A caller's LangChain model of a class other than ChatOpenAI."""

import asyncio
import json

import pytest
from hosted import Thinker
from langchain_anthropic import ChatAnthropic
from langchain_core import exceptions
from langchain_core.language_models import GenericFakeChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_openai import AzureChatOpenAI, ChatOpenAI
from scripts import PROPOSAL, hold, settled

from counterpoint.graph import AccessError, ModelError, ScriptedModel, build_graph

SHORT = {"max_rounds": 1, "judges": 1}


class CallsTools(ScriptedModel):
    """Follows a schema as most of LangChain's classes do: through a tool call."""

    model: str = "claude-sonnet-5-5"
    max_output_tokens: int | None = None
    finish_reason: str = "STOP"
    seen: list = []

    def bind_tools(self, tools, **options):
        return self.bind(tools=tools)

    def _generate(self, messages, *args, tools, **options):
        prompt = "\n\n".join(message.text for message in messages)
        self.seen.append((prompt, tools[0], self.max_output_tokens))
        call = {"name": tools[0]["title"], "args": json.loads(self.reply_to(prompt)), "id": "1"}
        message = AIMessage("", tool_calls=[call], response_metadata={"finish_reason": self.finish_reason})
        return ChatResult(generations=[ChatGeneration(message=message)])


def test_it_uses_its_own_structured_output_under_our_limit_and_is_priced_by_name():
    model = CallsTools(turns=settled().turns, rulings={"O1": "rework"}, max_output_tokens=5000)
    record = hold(model, **SHORT, max_cost=1, roles={"critic": {"max_tokens": 400}})
    assert record["decision"]["verdict"] == "NEEDS_REVISION"
    assert record["usage"]["cost"] > 0
    assert all(schema["properties"] and "additionalProperties" not in prompt for prompt, schema, _ in model.seen)
    assert sorted(limit for _, _, limit in model.seen) == [400, 5000, 5000]


def test_a_tool_call_that_was_cut_off_is_no_reply():
    with pytest.raises(ModelError, match="cut off"):
        hold(CallsTools(finish_reason="MAX_TOKENS"), **SHORT)


@pytest.mark.parametrize(
    ("raised", "kind", "said", "attempts"),
    [
        (exceptions.ModelAuthenticationError("No."), AccessError, "Set its key", 1),
        (exceptions.ModelNotFoundError("No such model."), AccessError, "model's name", 1),
        (exceptions.ModelInvalidRequestError("Odd."), ModelError, "Odd", 1),
        (exceptions.ModelRefusalError(), ModelError, "refused", 1),
        (TypeError("unexpected keyword"), ModelError, "raised TypeError: unexpected keyword", 1),
        (exceptions.ModelAPIError("Busy."), ModelError, "Busy", 3),
        (exceptions.ModelTimeoutError(), ModelError, "in time", 3),
        (exceptions.ModelConnectionError(), ModelError, "dropped the connection", 3),
    ],
)
def test_standard_errors_are_told_apart(raised, kind, said, attempts):
    class Fails(ScriptedModel):
        def reply_to(self, prompt):
            if "You are judge" in prompt:
                raise raised
            return super().reply_to(prompt)

    model = Fails()
    with pytest.raises(ModelError, match=said) as caught:
        hold(model, **SHORT, retries=2)
    assert type(caught.value) is kind
    assert sum("You are judge" in prompt for prompt in model.prompts) == attempts


def test_its_rate_limit_is_waited_out():
    class Limited(ScriptedModel):
        def reply_to(self, prompt):
            if len(self.prompts) <= 4:
                raise exceptions.ModelRateLimitError("Slow down.")
            return super().reply_to(prompt)

    record = asyncio.run(build_graph(models=Limited()).ainvoke({"proposal": PROPOSAL}, context=SHORT | {"retries": 0}))
    assert record["decision"]["verdict"] == "APPROVED"


@pytest.mark.parametrize(
    "make",
    [
        lambda root: ChatAnthropic(model="claude-sonnet-5-5", base_url=root, api_key="a-key"),
        lambda root: ChatOpenAI(model="gpt-6.2-sol", use_responses_api=True),
        lambda root: AzureChatOpenAI(azure_endpoint=root, azure_deployment="gpt-6.2-sol", api_version="1"),
    ],
    ids=["Anthropic", "Responses", "Azure"],
)
def test_real_classes_think_under_a_cap_and_are_sent_the_schema(server, make):
    server.script, server.intercept = settled(), Thinker(server)
    server.paths.append("/openai/deployments/gpt-6.2-sol/chat/completions")
    record = hold(make(server.url.removesuffix("/v1")), **SHORT, max_cost=1)
    assert (record["decision"]["verdict"], record["usage"]["failed_calls"]) == ("NEEDS_REVISION", 0)
    assert record["usage"]["cost"] > 0.09
    for received in server.received:
        assert 3000 < received.limit < 12_000
        assert "json_schema" in str(received.body)
        assert "additionalProperties" not in received.prompt


def test_a_fake_model_that_has_run_out_of_replies_is_an_error_and_no_hang():
    with pytest.raises(ModelError, match="StopIteration"):
        hold(GenericFakeChatModel(messages=iter([])), **SHORT, timeout=20, retries=0)
