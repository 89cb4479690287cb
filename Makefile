PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet
# The tests of one file share a browser, a model or a Spark session, so they stay in one process.
PYTEST := $(BIN)/pytest -q -n auto --maxprocesses 4 --dist loadfile
# pip compiles what it installs, but not an editable project.
COMPILE := $(BIN)/python -m compileall -q src

.PHONY: demo test test-heavy test-all lint wheel-check bench docs

demo: $(VENV)/.base
	$(BIN)/spanwise score examples/gold.conll examples/baseline.conll

test: $(VENV)/.test
	$(PYTEST) -m "not heavy"

# Also needs Chromium and Firefox on PATH and Java 17 or newer.
test-heavy: $(VENV)/.test-all
	$(PYTEST) -m heavy

test-all: test test-heavy

lint: $(VENV)/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

wheel-check: $(VENV)/.lint
	bash .ci/check-wheel $(BIN)/python $(PYTHON)

bench: $(VENV)/.test-all
	$(COMPILE)
	$(BIN)/python benchmarks/run.py

# The site is site/index.html. A broken link fails the build.
docs: $(VENV)/.docs
	$(BIN)/zensical build --clean --strict

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.base: pyproject.toml | $(BIN)/python
	$(INSTALL) -e .
	$(COMPILE)
	@touch $@

# The two generations of nervaluate share a name, so the older one gets a folder of its own.
$(VENV)/.test: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) -c constraints.txt -e ".[test]"
	$(COMPILE)
	$(INSTALL) --no-deps --upgrade --target $(VENV)/peers nervaluate==0.1.8
	@touch $@

$(VENV)/.test-all: $(VENV)/.test
	$(INSTALL) torch==2.13.0
	$(INSTALL) -c constraints.txt -e ".[test-all]"
	@touch $@

$(VENV)/.lint: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) -c constraints.txt -e ".[lint]"
	@touch $@

$(VENV)/.docs: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) -c constraints.txt -e ".[docs]"
	@touch $@
