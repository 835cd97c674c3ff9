SERVE_BIN := .venv-serve/bin
EMBEDDER ?= yes

.PHONY: serve serve-setup test-cluster bench-cluster

serve: serve-setup
	@$(SERVE_BIN)/python -m apps.serve --check $(ARGS)
ifeq ($(EMBEDDER),yes)
	$(SERVE_BIN)/python -m pip install --quiet --constraint .venv-serve/constraints.txt --editable .
endif
	@exec $(SERVE_BIN)/python -m apps.serve $(ARGS)

test-cluster: serve-setup
	TEST_CLUSTER=1 $(SERVE_BIN)/python -m pytest tests/serve/test_server.py tests/serve/cluster_checks.py

bench-cluster: serve-setup
	PYTHONPATH=.:tests/support $(SERVE_BIN)/python bench/cluster.py $(ARGS)

serve-setup:
	@sh apps/serve/setup.sh
