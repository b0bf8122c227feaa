PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
CPP := $(shell find operators examples studies tests/data/kernels -name "*.h" -o -name "*.cpp")

.PHONY: demo test
demo: $(VENV)/installed
	$(BIN)/autotune tune demo --out out/demo

test: $(VENV)/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	@$(BIN)/clang-format --dry-run --Werror $(CPP)
	@command -v g++ >/dev/null || echo "No g++, so the tests of kernels from source skip: apt install g++"
	$(BIN)/pytest -q -n auto

$(VENV)/installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --editable ".[dev]"
	touch $@
