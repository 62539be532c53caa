PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test lint soak bench accuracy kafka

demo: $(VENV)/.base  ## The main job on a generated stream
	$(BIN)/stream-nb demo

test: lint  ## Every check that CI runs
	$(BIN)/pytest

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

soak: $(VENV)/.dev  ## The long forms of the failure tests
	$(BIN)/pytest -m soak

bench: $(VENV)/.bench  ## Speed beside the peers; ONLY="python cli" picks parts
	$(BIN)/python -m benchmarks $(ONLY)

accuracy: $(VENV)/.bench  ## Error, stress tests and ablation on the public streams
	$(BIN)/python -m benchmarks.accuracy
	$(BIN)/python -m benchmarks.stress
	$(BIN)/python -m benchmarks.ablation

kafka:  ## A local Apache Kafka broker until Ctrl-C; PORT=9092 fixes its port
	@$(PYTHON) -m tests.broker $(PORT)

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.base: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable .
	@touch $@

$(VENV)/.%: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable '.[$*]'
	@touch $@
