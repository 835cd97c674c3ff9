import pytest
from scripts import PROPOSAL, hold, settled

from counterpoint.apps.server.admission import admit
from counterpoint.debate.subject import DebateInput
from counterpoint.graph import InputError, Settings
from counterpoint.models.config.limits import Limits
from counterpoint.models.config.load import load_config


@pytest.fixture
def admitted(configure, monkeypatch):
    monkeypatch.delenv("GEMINI_API_KEY", raising=False)

    def resolve(toml="", given=None, **settings):
        configure(toml)
        config = load_config()
        return config.resolve(admit(config, Settings(**settings), DebateInput(**given or {"proposal": PROPOSAL})))

    return resolve


def everywhere(**speaker):
    """Each place where a speaker's setting can be given."""
    return [speaker, {"roles": {"summarizer": speaker}}, {"participants": [{"name": "x", **speaker}]}]


@pytest.mark.parametrize(
    "model", ["local", "local:org/repo", "local:/a.gguf", "/a.gguf", "a/../b", "http://a/v1", "vllm:a", "gemini:a"]
)
@pytest.mark.parametrize("limits", ["", '[limits]\nmodels = ["*", "local:*"]'])
def test_no_setting_names_a_file_a_download_or_an_endpoint(admitted, model, limits):
    for settings in [*everywhere(model=model), {"fallback_model": model}]:
        with pytest.raises(InputError, match="does not offer"):
            admitted(f'model = "house"\n{limits}', **settings)


@pytest.mark.parametrize(
    ("toml", "model"),
    [
        ('model = "local"', "local"),
        ("", "qwen3:8b"),
        ('model = "local:org/repo"', "local:org/repo"),
        ('model = "ollama:a"', "ollama:b"),
        ("[providers.vllm]", "vllm:org/name"),
        ('[limits]\nmodels = ["ollama:*"]', "ollama:b"),
        ('[limits]\nmodels = ["local:org/repo"]', "local:org/repo"),
    ],
)
def test_a_caller_picks_among_what_the_operator_set_up(admitted, toml, model):
    assert admitted(toml, model=model).model == model


def test_the_embedded_model_is_not_offered_for_want_of_another(admitted):
    with pytest.raises(InputError, match="does not offer"):
        admitted(model="local")


def test_a_list_of_models_shuts_out_the_rest(admitted):
    with pytest.raises(InputError, match=r"use house, small-\*"):
        admitted('model = "house"\n[limits]\nmodels = ["small-*"]', model="large-1")


@pytest.mark.parametrize(
    "settings",
    [
        *everywhere(context_window=9000),
        *({name: "other"} for name in ("embedder", "library", "background", "precedents")),
    ],
)
def test_windows_the_embedder_and_all_files_are_the_operators(admitted, settings):
    with pytest.raises(InputError, match="the operator chooses"):
        admitted(**settings)


@pytest.mark.parametrize("name", sorted(Limits.model_fields.keys() & Settings.model_fields.keys() - {"participants"}))
def test_a_limit_can_be_reached_but_not_passed(admitted, name):
    most = 50 if name == "turn_words" else 2
    assert getattr(admitted(f"[limits]\n{name} = {most}", **{name: most}), name) == most
    with pytest.raises(InputError, match=f"{name}: .* over this server's limit of {most}"):
        admitted(f"[limits]\n{name} = {most}", **{name: most + 1})


@pytest.mark.parametrize(
    "settings",
    [
        {"preset": "thorough"},
        {"participants": [{"name": name} for name in "abc"]},
        *everywhere(max_tokens=2000)[1:],
        {"criteria": ["x" * 1000]},
        {"critic_prompt": "x" * 1000},
        {"participants": [{"name": "x", "persona": "x" * 1000}]},
        {"given": {"motion": "Yes.", "background": "ก" * 400}},
    ],
)
def test_the_panel_the_replies_and_all_text_are_limited(admitted, settings):
    with pytest.raises(InputError, match="over this server's limit"):
        admitted("[limits]\nparticipants = 3\nreply_tokens = 1000\ninput_bytes = 1000", **settings)


def test_text_inside_an_earlier_record_counts(admitted):
    earlier = hold(settled(), max_rounds=2)
    earlier["points"][-1]["claim"] = "x" * 200_000
    with pytest.raises(InputError, match="size in bytes"):
        admitted(given={"revises": earlier, "reply": "No."})


def test_whoever_chooses_nothing_is_within_the_limits(admitted):
    terms = admitted('model = "house"\n[limits]\nmax_rounds = 2\nmax_cost = 1')
    assert (terms.max_rounds, terms.max_cost, terms.max_tokens, terms.timeout) == (2, 1, 1_000_000, None)


def test_the_operators_own_settings_stand_in_for_missing_limits(admitted):
    assert admitted("max_rounds = 9", max_rounds=8).max_rounds == 8
    with pytest.raises(InputError, match="max_cost"):
        admitted("max_cost = 1", max_cost=2)


@pytest.mark.parametrize(("toml", "said"), [("limits = 3", "as a table"), ("[limits]\nmax_round = 3", "'max_rounds'")])
def test_a_mistake_in_the_limits_is_explained(admitted, toml, said):
    with pytest.raises(InputError, match=said):
        admitted(toml)
