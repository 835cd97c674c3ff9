"""Who takes part in a debate, and which model speaks for each."""

import hashlib
import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import get_args

from langchain_core.language_models import BaseChatModel

from ..debate.errors import InputError
from ..debate.language import tokens_per_word
from ..debate.settings import Participant, with_both_sides
from ..debate.state import ResolvedSettings, Speaker
from ..debate.usage import Price, Role
from .caller import Voice
from .catalog import embedded_source, endpoint_for, expected_traits, own_endpoint, own_model_name
from .config.load import Config, is_embedded
from .endpoint import Endpoint
from .local import engine
from .prices import own_model_price, price_of
from .traits import Traits, own_traits

Choice = str | BaseChatModel

NO_MODEL = (
    'No model is named. Choose a capable one with --model gpt-6.2-sol, `model = "gpt-6.2-sol"` in counterpoint.toml, '
    'COUNTERPOINT_MODEL, or context={"model": "gpt-6.2-sol"} in Python. To try Counterpoint with no key, use '
    "--model local: a small embedded model, which downloads 2 GB or more and is too weak for real decisions."
)

_REPLY_WORDS: dict[Role, int] = {"arbitrator": 1100, "summarizer": 400, "synthesizer": 500, "transcriber": 800}
_DEBATERS_TEMPERATURE = 0.4
_WORDS_ON_EVIDENCE: dict[Role, int] = {"advocate": 300, "critic": 100, "arbitrator": 500}
"""More room, where there is evidence: for a list of lookups, or a judge's checks."""
_LIKELY_THINKING = 0.25
"""Of its room to think, the share that a model is expected to use."""
DEBATES_AT_A_TIME = 8
_JUDGES_ON_CALL = 2
"""With no number of `judges` set: one who rules, and a second for close calls."""


@dataclass(frozen=True)
class Roster:
    config: Config
    settings: ResolvedSettings
    own_models: Mapping[str, BaseChatModel]
    """By participant or role, or as "default" or "fallback"."""
    notify: Callable[[str], None] = lambda _: None

    @property
    def debaters(self) -> dict[str, Participant]:
        panel = [] if self.settings.is_solo else with_both_sides(self.settings.participants or [])
        return {participant.name: participant for participant in panel}

    @property
    def roles(self) -> dict[str, Role]:
        judges = self.settings.judges or _JUDGES_ON_CALL
        bench: dict[str, Role] = {
            f"arbitrator {n + 1}" if judges > 1 else "arbitrator": "arbitrator" for n in range(judges)
        }
        debaters: dict[str, Role] = {name: participant.side for name, participant in self.debaters.items()}
        return {**debaters, **bench, "summarizer": "summarizer", "synthesizer": "synthesizer"}

    @property
    def first_judge(self) -> str:
        return next(name for name, role in self.roles.items() if role == "arbitrator")

    def _dedicated(self, name: str, role: Role) -> Choice | None:
        named = self.debaters[name].model if name in self.debaters else None
        by_name = self.own_models.get(name) if name != role else None
        return by_name or named or self.own_models.get(role) or self.settings.for_speaker(name, role).model

    def choice(self, name: str) -> Choice:
        role = self.roles.get(name, "transcriber")
        chosen = self._dedicated(name, role) or self.own_models.get("default") or self.settings.model
        if not chosen and role in ("summarizer", "synthesizer", "transcriber"):
            return self.choice(self.first_judge)
        if not chosen:
            raise InputError(NO_MODEL)
        return self._resolved(chosen)

    def _resolved(self, choice: Choice) -> Choice:
        return f"local:{embedded_source(choice)}" if isinstance(choice, str) and is_embedded(choice) else choice

    @property
    def fallback(self) -> Choice | None:
        chosen = self.own_models.get("fallback") or self.settings.fallback_model
        return self._resolved(chosen) if chosen else None

    def choices(self) -> dict[str, Choice]:
        """For everybody who is not a function."""
        self._check_own_models()
        return {n: self.choice(n) for n in self.roles if n not in self.debaters or not self.debaters[n].function}

    @property
    def concurrency(self) -> int:
        """How many debates to hold at a time. In a single slot, they would only evict each other's cached prompts."""
        has_one_slot = (
            isinstance(choice, str) and (is_embedded(choice) or self.config.locate(choice)[0].concurrency == 1)
            for choice in self.choices().values()
        )
        return 1 if all(has_one_slot) else DEBATES_AT_A_TIME

    def endpoint(self, choice: Choice) -> Endpoint:
        if isinstance(choice, str):
            return endpoint_for(self.config, choice, self.settings.context_window, self.notify)
        return own_endpoint(self.config, choice)

    def price(self, choice: Choice) -> Price | None:
        return (price_of if isinstance(choice, str) else own_model_price)(self.config, name_of(choice))

    def voice(self, speaker: Speaker) -> Voice:
        """The speaker with its own model and the fallback. Blocks, while they start or are asked for their windows."""
        choices = [self.choice(speaker.name), *filter(None, [self.fallback])]
        if name_of(choices[0]) != speaker.model:
            raise InputError(f"This debate began with {speaker.model}. Resume it with the same `models`.")
        return Voice(speaker, [(self.endpoint(choice), self.price(choice)) for choice in choices], self.settings)

    def lone_judge(self, language: str | None) -> Voice:
        """The first judge, for a call outside any debate. Blocks."""
        return self.voice(next(seat for seat in self.seats(language, connect=True) if seat.name == self.first_judge))

    def seats(self, language: str | None, connect: bool, has_evidence: bool = False) -> list[Speaker]:
        """With `connect`, models are started and servers are asked for their windows, which blocks."""
        seats, choices = list[Speaker](), self.choices()
        for name, role in self.roles.items():
            team = [other for other, its_role in self.roles.items() if its_role == role]
            label = role.title() + (f" {team.index(name) + 1}" if len(team) > 1 else "")
            speaker = Speaker(name=name, role=role, label=label, model=None)
            if debater := self.debaters.get(name):
                speaker.lens, speaker.persona = debater.lens, debater.persona
            if name in choices:
                self._describe_model(speaker, choices[name], language, connect, has_evidence)
            seats.append(speaker)
        return seats

    def transcriber(self) -> Speaker | None:
        """Who reads pictures, if its model can see. It has no seat, since it takes no part in the debate."""
        if not self._traits(choice := self.choice("transcriber")).sees:
            return None
        speaker = Speaker(name="transcriber", role="transcriber", label="Transcriber", model=None)
        self._describe_model(speaker, choice, "th", False)  # the picture may be in the language that takes most tokens
        return speaker

    def _traits(self, choice: Choice) -> Traits:
        return expected_traits(self.config, choice) if isinstance(choice, str) else own_traits(choice, name_of(choice))

    def _describe_model(
        self, speaker: Speaker, choice: Choice, language: str | None, connect: bool, has_evidence: bool = False
    ) -> None:
        """Fills in what is needed to size and price the speaker's calls."""
        own = self.settings.for_speaker(speaker.name, speaker.role)
        speaker.model, speaker.price = name_of(choice), self.price(choice)
        speaker.own_model = self._dedicated(speaker.name, speaker.role) is not None
        speaker.embedded = isinstance(choice, str) and is_embedded(choice)
        speaker.narrow = self._is_narrow(choice)
        traits = self._traits(choice)
        window = self.endpoint(choice).window if connect else traits.window
        speaker.window = own.context_window or self.settings.context_window or window
        if speaker.embedded and connect:
            speaker.window = min(speaker.window, window)
            speaker.large = not engine.serve(embedded_source(speaker.model), window, self.notify).is_small
        # A small model's verdict can turn on one word, so its words are not left to chance.
        default = _DEBATERS_TEMPERATURE if speaker.name in self.debaters and not speaker.is_small else 0
        speaker.temperature = default if own.temperature is None else own.temperature
        words = _REPLY_WORDS.get(speaker.role, 200 + int(1.25 * self.settings.turn_words))
        words += _WORDS_ON_EVIDENCE.get(speaker.role, 0) if has_evidence else 0
        speaker.reply_tokens = own.max_tokens or words * tokens_per_word(language)
        speaker.thinking_tokens = traits.thinking_room(own)
        speaker.likely_thinking = int(_LIKELY_THINKING * speaker.thinking_tokens) if traits.thinks else 0

    def _check_own_models(self) -> None:
        panel = [participant.name for participant in self.settings.participants or []]
        for unknown in set(self.own_models) - {*self.roles, *panel, *get_args(Role), "default", "fallback"}:
            raise InputError(f"Nobody is called {unknown!r}. Key `models` by participant, by role or as 'default'.")

    @property
    def has_narrow_schemas(self) -> bool:
        return any(map(self._is_narrow, self.choices().values()))

    def _is_narrow(self, choice: Choice) -> bool:
        return isinstance(choice, str) and (is_embedded(choice) or self.config.locate(choice)[0].narrow_schemas)

    def setup(self, shaping: object) -> str:
        """A digest of the models, and of whatever else shapes a decision."""
        models = {name: self._identity(choice) for name, choice in self.choices().items()}
        described = [shaping, models, self.fallback and self._identity(self.fallback)]
        return hashlib.sha256(json.dumps(described, sort_keys=True).encode()).hexdigest()[:16]

    def destination(self, choice: Choice) -> str:
        """Who receives this model's prompts. Of a caller's own model, only its class, name and address are known."""
        if isinstance(choice, str):
            return "this machine" if is_embedded(choice) else self.config.locate(choice)[0].address
        addresses = [str(value) for name, value in choice if name.endswith(("url", "base", "endpoint"))]
        described = json.dumps([type(choice).__name__, name_of(choice), addresses])
        return hashlib.sha256(described.encode()).hexdigest()[:16]  # An address may hold a password.

    def _identity(self, choice: Choice) -> str:
        if not isinstance(choice, str):
            # LangChain's own cache key leaves out the fields of a class that does not list them.
            fields = {name: value for name, value in choice if isinstance(value, str | int | float)}
            return f"{choice._get_llm_string()} {fields}"  # pyright: ignore[reportPrivateUsage]
        if is_embedded(choice):
            return engine.identity(embedded_source(choice))
        provider, name = self.config.locate(choice)
        extra = json.dumps(provider.extra_body, sort_keys=True, default=str) if provider.extra_body else ""
        return f"{provider.address} {name} {provider.context_window} {extra} {provider.sees or ''}".rstrip()


def name_of(choice: Choice) -> str:
    return choice if isinstance(choice, str) else own_model_name(choice)
