# Needs only Python 3.11+ and make. Each target sets up what it uses in $(VENV).
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: examples test lint reference wheel clean

examples: $(VENV)/examples.installed
	$(BIN)/pytest --modelcheck examples --ignore=examples/heavy $(ARGS)

test: lint
	bash .ci/install-browser
	$(BIN)/pytest $(ARGS)
	$(BIN)/pytest --modelcheck examples/heavy

lint: $(VENV)/dev.installed
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

reference: $(VENV)/dev.installed
	$(BIN)/python docs/reference/generate.py

wheel: $(VENV)/dev.installed
	rm -rf dist
	$(BIN)/python -m build

clean:
	rm -rf $(VENV) dist .hypothesis .mypy_cache .pytest_cache .ruff_cache

$(BIN)/pip:
	$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11+ is needed: make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/examples.installed: EXTRAS = examples,report
$(VENV)/dev.installed: EXTRAS = dev
$(VENV)/examples.installed $(VENV)/dev.installed: pyproject.toml | $(BIN)/pip
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable ".[$(EXTRAS)]"
	touch $@
