PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed

.PHONY: up test test-vm lint bench bench-quick lock install

up: $(INSTALLED)
	$(BIN)/newsarena up

test: $(INSTALLED)
	$(BIN)/pytest -n 2 --dist worksteal -m 'not vm and not serial'
	$(BIN)/pytest -m serial
	$(BIN)/pytest -n 2 --dist worksteal -p tests.portal.on_postgres tests/portal

test-vm: $(INSTALLED)
	$(BIN)/pytest -m vm -s

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(INSTALLED)
	$(BIN)/python -m benchmarks

bench-quick: $(INSTALLED)
	$(BIN)/python -m benchmarks --quick

lock: $(BIN)/uv
	$(BIN)/uv pip compile --quiet pyproject.toml --group dev --universal --python-version 3.11 \
		--no-header --no-annotate --output-file requirements.lock

install: $(INSTALLED)

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet uv

$(INSTALLED): pyproject.toml requirements.lock | $(BIN)/uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python --compile-bytecode -r requirements.lock --editable .
	touch $@
