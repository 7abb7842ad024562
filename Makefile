PYTHON ?= python3
DIST ?= dist
BIN := .venv/bin
READY := .venv/.installed
# For building and checking the TypeScript client and the console. Node comes from the dev extra.
JS_TOOLS := @biomejs/biome@2.6.12 typescript@7.1.2 json-schema-to-typescript@17.0.2 @types/node@24.19.5 ai@7.1.5
JS_READY := .venv/js/.installed
WITH_NODE := PATH="$(CURDIR)/$(BIN):$(CURDIR)/.venv/js/node_modules/.bin:$$PATH"

.PHONY: install serve test lint format typescript-types typescript-package constraints bench bench-neighbours chaos test-agents test-postgres-17 test-models test-citus platforms

install: $(READY)

$(BIN)/uv:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Hitherto needs Python 3.11 or later; name one with PYTHON=...")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check uv

$(READY): pyproject.toml constraints.txt | $(BIN)/uv
	$(BIN)/uv pip install --python $(BIN)/python --compile-bytecode --constraints constraints.txt --editable '.[dev]'
	@touch $@

$(JS_READY): Makefile | $(READY)
	$(WITH_NODE) npm install --prefix .venv/js --no-save --no-package-lock --no-audit --no-fund --ignore-scripts $(JS_TOOLS)
	@touch $@

serve: $(READY)
	@exec $(BIN)/hitherto serve $(ARGS)

# The tests start hundreds of processes. Where Python may not cache bytecode, each would compile the source again.
test: $(READY) $(JS_READY)
	$(BIN)/python -m compileall -q app sql workers
	$(BIN)/pytest --numprocesses 2 --dist loadfile $(ARGS)

# The files that lean most on the database. TEST_POSTGRES works with any others too.
test-postgres-17: $(READY)
	TEST_POSTGRES=17 $(BIN)/pytest tests/infra tests/core/test_reconciliation.py tests/project/test_upgrade.py \
		$(patsubst %,tests/features/test_%.py,erasure scrub moving search branches cost) $(ARGS)

# HITHERTO_TEST_CITUS is the folder of programs of a PostgreSQL that has Citus and pgvector.
test-citus: $(READY)
	@test -n "$$HITHERTO_TEST_CITUS" || { echo "Set HITHERTO_TEST_CITUS to the folder of Citus's programs."; exit 1; }
	$(BIN)/pytest tests/citus/test_*.py tests/server/test_scenarios.py $(ARGS)

# Claude Code and Codex themselves, from npm, against a stand-in model on loopback.
test-agents: $(READY)
	npm install --prefix .agents --no-save --no-package-lock --silent @anthropic-ai/claude-code@2.1.358 @openai/codex@0.177.3
	$(BIN)/pytest tests/agents/real_agents.py $(ARGS)

# The multilingual embedder, and a small chat model in llama.cpp. It fetches about 1.5 GB of models.
test-models: $(READY)
	$(BIN)/pytest -s tests/features/real_models.py $(ARGS)

# Whether every dependency has a wheel for each platform. Nothing is run there.
platforms: | $(BIN)/uv
	@set -e; for platform in x86_64-pc-windows-msvc x86_64-apple-darwin aarch64-apple-darwin aarch64-manylinux_2_28; do \
		for python in 3.11 3.13; do \
			MACOSX_DEPLOYMENT_TARGET=14.0 $(BIN)/uv pip compile --quiet --only-binary :all: --constraints constraints.txt \
				--python-platform $$platform --python-version $$python --extra langchain --extra langgraph \
				pyproject.toml >/dev/null; \
			echo "$$platform, Python $$python: resolved"; \
		done; done

lint: $(READY) $(JS_READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(WITH_NODE) biome ci --error-on-warnings
	$(WITH_NODE) tsc
	$(WITH_NODE) tsc --project app/typescript --noEmit
	@$(WITH_NODE) python app/typescript/generate.py --check

format: $(READY) $(JS_READY)
	$(BIN)/ruff format .
	$(BIN)/ruff check --fix .
	$(WITH_NODE) biome check --write

typescript-types: $(READY) $(JS_READY)
	$(WITH_NODE) python app/typescript/generate.py

typescript-package: $(JS_READY)
	mkdir -p $(DIST)
	$(WITH_NODE) npm pack ./app/typescript --silent --pack-destination $(DIST)

constraints: | $(BIN)/uv
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --all-extras --no-header --no-annotate pyproject.toml -o constraints.txt

# LOCOMO=path/to/locomo.json adds the row that needs conversations.
bench: $(READY) .venv-peers/.installed
	$(BIN)/python -m tests.bench.peers $(if $(LOCOMO),--locomo $(LOCOMO)) $(ARGS)

.venv-peers/.installed: tests/bench/peers.txt | $(BIN)/uv
	$(BIN)/uv venv --allow-existing --python $(BIN)/python .venv-peers
	$(BIN)/uv pip install --python .venv-peers -r $<
	@touch $@

bench-neighbours: $(READY)
	$(BIN)/python -m tests.bench.neighbours $(ARGS)

chaos: $(READY)
	$(BIN)/python -m tests.support.chaos $(ARGS)

.env:
	@umask 077; for name in POSTGRES_PASSWORD OWNER_PASSWORD SERVICE_PASSWORD REDIS_PASSWORD HITHERTO_HASH_KEY HITHERTO_OPERATOR_KEY; do \
		echo "$$name=$$(od -An -N24 -tx1 /dev/urandom | tr -d ' \n')"; done > $@
	@echo "Wrote new secrets to .env. Back it up: the data cannot be served without HITHERTO_HASH_KEY."
