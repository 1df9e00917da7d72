# Needs only Python 3.11+ and make. Everything is installed in .venv.
VENV ?= .venv
BIN := $(VENV)/bin
NEW_ENOUGH := import sys; sys.exit(sys.version_info < (3, 11))
PYTHON ?= $(shell for python in python3 python3.14 python3.13 python3.12 python3.11 python; do \
	$$python -c '$(NEW_ENOUGH)' 2>/dev/null && echo $$python && break; done)
INSTALL := $(BIN)/python -m pip install --disable-pip-version-check

.PHONY: run test test-slow lint bench

run: $(VENV)/.app
	@$(BIN)/codeturn $(ARGS)

test: $(VENV)/.dev
	$(BIN)/pytest --numprocesses 4 --dist worksteal -m "not slow" $(ARGS)

test-slow: $(VENV)/.dev
	$(BIN)/pytest --numprocesses 3 --dist worksteal -m slow $(ARGS)

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(VENV)/.app
	$(BIN)/python benchmarks/speed $(ARGS)

$(VENV)/.made:
	@test -n "$(PYTHON)" || { echo "codeturn needs Python 3.11 or newer." \
		"Install it, or name it: make run PYTHON=/path/to/python" >&2; exit 1; }
	@$(PYTHON) -m venv $(VENV) || { echo "$(PYTHON) cannot make a virtual environment." \
		"On Debian and Ubuntu, install python3-venv." >&2; exit 1; }
	@touch $@

$(VENV)/.app: pyproject.toml $(VENV)/.made
	$(INSTALL) --editable .
	@touch $@

$(VENV)/.dev: pyproject.toml $(VENV)/.made
	$(INSTALL) --editable '.[dev]'
	@touch $@ $(VENV)/.app
