PYTHON_VERSION := $(shell cat .python-version)
PYTHON ?= python$(PYTHON_VERSION)
PORT ?= 8000
BIN := .venv/bin

.PHONY: install demo test test-all

install: .venv/installed

.venv/installed: .python-version pyproject.toml constraints.txt
	@$(PYTHON) --version 2>/dev/null | grep -qF 'Python $(PYTHON_VERSION).' || { \
	    echo 'xaistudy needs Python $(PYTHON_VERSION): run `uv python install $(PYTHON_VERSION)` or get it from python.org, or name it with `make PYTHON=PATH`' >&2; exit 1; }
	$(BIN)/python --version 2>/dev/null | grep -qF 'Python $(PYTHON_VERSION).' || $(PYTHON) -m venv --clear .venv
	$(BIN)/python -m pip install --only-binary :all: --constraint constraints.txt --editable ".[dask,dev,postgres]"
	touch $@

demo: install
	$(BIN)/xaistudy demo --port $(PORT)

test: install
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy --num-workers 2
	$(BIN)/lint-imports
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2

test-all: test
	$(BIN)/pytest -m slow
