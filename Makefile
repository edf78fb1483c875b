# Needs only Python 3.11+ and make. Each target sets up what it needs in .venv, at the versions in requirements.lock.
PYTHON ?= python3
NEWEST_PYTHON ?= 3.15
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint requirements.lock
PYTEST := -m pytest -q --numprocesses 2 --dist loadfile
# A little of everything, for other versions of Python and of the libraries.
QUICK := tests/databases tests/tables/test_tables_formats.py tests/tables/test_tables_output.py \
	tests/serve/test_serve_api.py -k "not encoder_answers"

.PHONY: demo test test-slow test-lowest test-newest lint benchmark lock

demo: .venv/core
	$(BIN)/sortal classify examples/purchases.csv -o coded.csv
	@cat coded.csv

test: .venv/dev
	$(BIN)/python $(PYTEST) -m "not slow"

# Large real data, Spark, Firefox, a real language model and network namespaces. .ci/run installs what they need.
test-slow: .venv/dev
	$(BIN)/python $(PYTEST) -m slow

# The lowest versions that pyproject.toml states, laid over the test tools and torch of .venv.
test-lowest: .venv/lowest
	PYTHONPATH=$(CURDIR)/.venv/lowest $(BIN)/python -m sortal --help >/dev/null
	PYTHONPATH=$(CURDIR)/.venv/lowest PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 $(BIN)/python $(PYTEST) -p xdist.plugin $(QUICK) \
		tests/integrations/test_integrations_spark_connect.py \
		tests/dense/test_dense_encoder.py::test_an_encoder_gets_the_prompt_that_it_declares

# The newest libraries on the newest Python. NEWEST_PYTHON is a version for uv to find, or the path of an interpreter.
test-newest: .venv/dev
	$(BIN)/uv venv --quiet --clear --python $(NEWEST_PYTHON) .venv/newest
	$(BIN)/uv pip install --quiet --python .venv/newest --editable ".[duckdb,postgresql]" \
		hypothesis openpyxl pandas playwright polars pytest pytest-xdist xlsxwriter
	.venv/newest/bin/python $(PYTEST) $(QUICK)

lint: .venv/dev
	$(BIN)/ruff check src tests benchmarks hatch_build.py
	$(BIN)/ruff format --check src tests benchmarks hatch_build.py
	$(BIN)/mypy

benchmark: .venv/dev
	$(INSTALL) napkinxc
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

.venv/lowest: .venv/dev
	rm -rf $@
	$(BIN)/uv pip compile --quiet --resolution lowest-direct --no-annotate --no-header --python $(BIN)/python \
		$(foreach extra,duckdb llm postgresql semantic sklearn spark,--extra $(extra)) pyproject.toml \
		| grep -vE '^(torch|triton|nvidia-.*|cuda-.*)==' > $@.txt
	$(BIN)/uv pip install --quiet --no-deps --python $(BIN)/python --target $@ --requirements $@.txt
