PYTHON ?= python3
BIN := .venv/bin
export PATH := $(CURDIR)/$(BIN):$(PATH)

.PHONY: run test lint bench load openapi

run: .venv/base
	$(BIN)/linkadapt run quick

# The first run compiles the kernels once, so that parallel tests find them cached.
test: .venv/dev,gym,dask,load
	$(BIN)/python -m tests.compile
	$(BIN)/pytest -n 2 --dist loadfile

lint: .venv/dev,gym,dask,load
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/dev,gym,dask,load .venv/sionna
	$(BIN)/python -m benchmarks.phy
	$(BIN)/python -m benchmarks.controller
	$(BIN)/python -m benchmarks.workbench

load: .venv/load
	load/run.sh

SPEC = $(BIN)/python -c 'import json, linkadapt.$(1).app as m; print(json.dumps(m.$(2)().openapi(), indent=2))'

openapi: .venv/base
	$(call SPEC,controller,create_app) > openapi/controller.json
	$(call SPEC,emulator,bare_app) > openapi/emulator.json

PIP ?= $(BIN)/pip --disable-pip-version-check
INSTALL = $(PIP) install --quiet --constraint constraints.txt

.venv/base: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(INSTALL) --editable .
	touch $@

# One marker file for each set of extras.
.venv/%: .venv/base
	$(INSTALL) --editable ".[$*]"
	touch $@
