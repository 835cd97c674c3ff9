PYTHON ?= python3
BIN := .venv/bin
# So that a machine with no key can run a target, it names the embedded model, unless the settings name another.
HAS_MODEL := from counterpoint.models.config.load import *; s = load_config().resolve(Settings()); exit(not (s.model or s.roles))
OR_LOCAL := $(BIN)/python -c '$(HAS_MODEL)' 2>/dev/null || export COUNTERPOINT_MODEL=local;

.PHONY: demo about-demo desk test check studio

demo: about-demo .venv/.core
	$(BIN)/counterpoint review examples/demo/plan.md --library examples/demo/library --model local --html demo.html
	@echo "The small embedded model is only for trying Counterpoint out. For real decisions, see docs/providers.md."
	@echo "Open the report in a browser: $$PWD/demo.html"

about-demo:
	@echo "This demo checks a tea shop's plan against its rules (see examples/demo), on a small embedded model, with no key."
	@echo "The first run installs Python packages in .venv, and downloads SmolLM3-3B from Hugging Face:"
	@echo "1.9 GB, or 6.2 GB to convert if the ready file is refused. The debate then takes a minute or two."

desk: .venv/.core
	@$(OR_LOCAL) $(BIN)/counterpoint desk $(ARGS)

test: .venv/.dev
	$(BIN)/pytest --numprocesses 2 --dist loadfile

check: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/pyright
	$(BIN)/lint-imports

# Given a LangSmith key, the server would otherwise trace every debate unasked.
studio: export LANGSMITH_TRACING ?= false
studio: .venv/.studio
	@$(OR_LOCAL) LANGGRAPH_CLI_NO_ANALYTICS=1 LANGGRAPH_NO_VERSION_CHECK=true $(BIN)/langgraph dev --host 127.0.0.1 $(ARGS)

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11+ is needed: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv

.venv/.core: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet --prefer-binary --constraint constraints.txt --editable .
	@touch $@

.venv/.studio: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[studio]'
	@touch $@ .venv/.core

.venv/.dev: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[dev,studio]'
	@touch $@ .venv/.core .venv/.studio

-include bench/bench.mk apps/serve/serve.mk
