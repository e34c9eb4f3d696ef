PYTHON ?= python3
BIN := .venv/bin
# The tests often wait for a process or a timer, so there is one worker more than there are cores.
WORKERS := $(shell echo $$(($$(nproc 2>/dev/null || getconf _NPROCESSORS_ONLN) + 1)))

# The tests start Python hundreds of times, and should not compile the package each time.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-slow lint pair report reference schemas bench

demo: .venv/.installed
	@$(BIN)/parity demo

test: .venv/.installed-dev
	$(BIN)/pytest -q -n $(WORKERS) --dist worksteal -m "not slow"

test-slow: .venv/.installed-dev
	$(BIN)/pytest -q -n $(WORKERS) --dist worksteal -m slow

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

pair:
	examples/install.sh openai-agents

# The two SDKs do diverge, so status 1 is a result here and not a failure.
report: .venv/.installed pair
	$(BIN)/parity record || test $$? = 1
	$(BIN)/parity run || test $$? = 1
	$(BIN)/parity report

reference: .venv/.installed
	$(BIN)/python docs/generate.py

# Derives the providers' schemas from the SDKs that are installed. Upgrade those first.
schemas: .venv/.installed-dev
	$(BIN)/python -m scripts.schemas

bench: .venv/.installed
	$(BIN)/python -m benchmarks.speed $(ROWS)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e .
	@touch $@

.venv/.installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e '.[dev]'
	@touch $@ .venv/.installed
