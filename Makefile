PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test fuzz lint generate benchmarks

demo: .venv/installed
	$(BIN)/python examples/transformer_block.py

test: .venv/installed-dev
	$(BIN)/python -m pytest -n auto --maxprocesses 4 --dist loadfile

# The tests that are too long for every change, and then 20,000 random graphs. It takes hours.
SEEDS ?= 0 20000
fuzz: .venv/installed-dev
	$(BIN)/python -m pytest -m long
	cd tests && ../$(BIN)/python -m fuzz $(SEEDS)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict src
	$(BIN)/mypy --strict --platform win32 --cache-dir .mypy_cache/windows src
	$(BIN)/lint-imports

# Rewrites the ES functions, the C enumerations, the page of operators and the list of public names.
generate: .venv/installed-dev
	$(BIN)/python -m ge._tools.esgen
	$(BIN)/python tools/operator_table.py docs/reference/operators.md
	$(BIN)/python tests/trust/test_public_api.py

# Downloads the real models, and takes some minutes. Nothing else should be running.
benchmarks: | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[benchmarks]"
	$(BIN)/python benchmarks/run.py

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	$(BIN)/python -m compileall -q src
	touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[dev]"
	$(BIN)/python -m compileall -q src
	touch $@ .venv/installed
