.PHONY: bench bench-batch bench-cache bench-desk bench-rate-limit bench-long bench-library

bench: .venv/.core .venv-peers/.installed
	$(BIN)/python bench/compare.py $(ARGS)

bench-batch: .venv/.core
	$(BIN)/python bench/batch.py $(ARGS)

bench-cache: .venv/.core
	$(BIN)/python bench/shared_schema.py

bench-library: .venv/.core
	$(BIN)/python bench/library.py $(or $(ARGS),examples/library)

bench-rate-limit: .venv/.core
	$(BIN)/python bench/rate_limit.py $(ARGS)

bench-desk: .venv/.core
	$(BIN)/python bench/desk.py $(ARGS)

bench-long: .venv/.core
	$(BIN)/python bench/long.py $(ARGS)

.venv-peers/.installed: bench/peers.txt | $(BIN)/python
	$(BIN)/python -m venv .venv-peers
	.venv-peers/bin/python -m pip install --quiet --requirement bench/peers.txt
	@touch $@
