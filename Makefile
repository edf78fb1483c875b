# Needs only Python 3.11+ and make. Each target sets up what it needs in .venv, at the versions in requirements.lock.
PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint requirements.lock

.PHONY: demo test lint benchmark lock

demo: .venv/core
	$(BIN)/sortal classify examples/purchases.csv -o coded.csv
	@cat coded.csv

test: .venv/dev
	$(BIN)/python -m pytest -q --numprocesses 2 --dist loadfile

lint: .venv/dev
	$(BIN)/ruff check src tests benchmarks
	$(BIN)/ruff format --check src tests benchmarks
	$(BIN)/mypy

benchmark: .venv/dev
	$(BIN)/python -m benchmarks

lock: .venv/dev
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --extra dev --no-annotate --no-header \
		--output-file requirements.lock pyproject.toml

.venv/core: pyproject.toml requirements.lock
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(INSTALL) --editable .
	@touch $@

.venv/dev: .venv/core
	$(INSTALL) --editable ".[dev]"
	@touch $@
