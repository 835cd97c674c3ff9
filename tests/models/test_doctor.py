import json

import pytest
from hosted import Thinker
from loopback import Response, completion, error


@pytest.fixture
def doctor(cli):
    def run(*flags):
        result = cli("doctor", "--json", *flags)
        found = json.loads(result.stdout)
        return result.exit_code, {check["name"].split()[0]: check for check in found["checks"]}, found["settings"]

    return run


def test_settings_come_with_their_sources(server, doctor, configure, monkeypatch, own_environment):
    configure("judges = 5\nturn_words = 90")
    monkeypatch.setenv("COUNTERPOINT_JUDGES", "3")
    code, _, settings = doctor("--model=m")
    assert code == 0
    assert [tuple(settings[name].values()) for name in ("model", "judges", "turn_words", "max_rounds", "retries")] == [
        ("m", "argument"),
        (3, "environment"),
        (90, str(own_environment / "counterpoint.toml")),
        (3, "preset balanced"),
        (3, "default"),
    ]


def test_each_model_is_called_once_and_fails_alone(server, doctor, configure):
    configure(f"""
        fallback_model = "spare"
        roles.critic.model = "relay:m"
        roles.arbitrator = {{model = "gpt-4.1", context_window = 9000}}
        providers.relay = {{base_url = "{server.url}", key_variable = "UNSET_RELAY_KEY"}}
    """)
    server.intercept = lambda received: received.body["model"] == "spare" and error(402, "Pay first.")
    code, checks, _ = doctor("--model=m")
    assert code == 3
    assert sorted(received.body["model"] for received in server.received) == ["gpt-4.1", "m", "spare"]
    assert [name for name, check in checks.items() if not check["ok"]] == ["relay:m", "spare"]
    assert "Set UNSET_RELAY_KEY" in checks["relay:m"]["detail"]
    assert "top it up" in checks["spare"]["detail"]
    assert "price unknown" in checks["m"]["detail"]
    assert "9,000 tokens; $2 in and $8 out" in checks["gpt-4.1"]["detail"]


@pytest.mark.parametrize(
    ("flag", "window", "check", "said"),
    [
        ("--max-cost=1", 9000, "settings", "price of m is unknown"),
        ("--context-window=32000", 9000, "m", "the server's is 9,000"),
        ("--judges=1", 512, "m", "512 tokens (m) is too small"),
    ],
)
def test_settings_that_would_stop_a_debate(server, doctor, flag, window, check, said):
    server.listing = [{"id": "m", "max_model_len": window}]
    code, checks, _ = doctor("--model=m", flag)
    assert code == 2
    assert said in checks[check]["detail"]


def test_a_damaged_store(server, doctor, own_environment):
    (own_environment / "debates.sqlite").write_text("not a database" * 100)
    code, checks, _ = doctor("--model=m")
    assert (code, checks["m"]["ok"]) == (2, True)
    assert "damaged" in checks["store"]["detail"]


def test_a_model_that_thinks_gets_the_room_that_a_debate_gives_it(server, doctor):
    server.intercept = Thinker(server)
    code, checks, _ = doctor("--model=gemini-4-argon", "--reasoning-effort=high")
    assert (code, len(server.received), server.received[0].body["reasoning_effort"]) == (0, 1, "high")
    assert "it thinks" in checks["gemini-4-argon"]["detail"]


@pytest.mark.parametrize(("model", "said"), [("m", "shut it down on 2027-01-14"), ("gpt-4.1", "will be shut down")])
def test_an_announced_shutdown_is_a_warning(server, cli, model, said):
    server.listing = [{"id": "m", "shutdown_date": "2027-01-14"}]
    result = cli("doctor", f"--model={model}")
    assert result.exit_code == 0
    assert said in " ".join(result.stdout.partition("WARNING")[2].split())


def test_a_server_that_ignores_the_schema_is_noticed(server, doctor):
    assert doctor("--model=m")[1]["m"]["warnings"] == []
    server.intercept = lambda received: '"summary"' not in received.prompt and completion(received, '{"ready": true}')
    code, checks, _ = doctor("--model=m")
    assert code == 0
    assert "accepts a schema and ignores it" in checks["m"]["warnings"][0]


def test_with_no_model_named_it_shows_how_to_name_one(doctor):
    code, checks, settings = doctor()
    assert (code, checks["store"]["ok"], settings["preset"]["value"]) == (2, True, "balanced")
    assert all(words in checks["settings"]["detail"] for words in ("No model is named", "--model local"))


def test_a_retirement_in_the_price_list_is_a_warning(server, doctor, configure, monkeypatch):
    configure(f'providers.mistral.base_url = "{server.url}"')
    monkeypatch.setenv("MISTRAL_API_KEY", "a-key")
    assert "shut down" in doctor("--model=mistral:magistral-medium")[1]["mistral:magistral-medium"]["warnings"][0]


def test_anthropic_is_asked_for_a_retirement(server, doctor, configure, monkeypatch):
    class Handler(server.RequestHandlerClass):
        def do_GET(self):
            is_right = (self.path, self.headers["x-api-key"]) == ("/v1/models/claude-sonnet-5-5", "a-key")
            self._send(Response({"retires_at": "2027-03-01T00:00:00Z"}) if is_right else error(404, "No."))

    server.RequestHandlerClass, server.intercept = Handler, Thinker(server)
    configure(f'providers.anthropic.base_url = "{server.url.removesuffix("/v1")}"')
    monkeypatch.setenv("ANTHROPIC_API_KEY", "a-key")
    model = "anthropic:claude-sonnet-5-5"
    assert "shut it down on 2027-03-01." in doctor(f"--model={model}")[1][model]["warnings"][0]
