PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin

.PHONY: demo test test-slow lint bench sweep claims coverage-study reference

demo: $(VENV)/has-core
	@mkdir -p build
	$(BIN)/truerate evaluate examples/diabetes.csv --actual progressed --score logistic --score boosting --score tree \
		--metric auc --cost-fn 5 --cost-fp 1 --by bmi -o build/report.html

test: $(VENV)/has-test
	$(BIN)/pytest --numprocesses=2 --dist=loadfile -m 'not slow' $(PYTEST)

test-slow: $(VENV)/has-test
	$(BIN)/pytest --numprocesses=2 --dist=loadfile -m slow $(PYTEST)

lint: $(VENV)/has-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(VENV)/has-bench
	$(BIN)/python -m compileall -q src
	$(BIN)/python -m benchmarks $(BENCH)

sweep: $(VENV)/has-bench
	$(BIN)/python -m compileall -q src
	$(BIN)/python -m benchmarks.sweep $(SWEEP)

claims: $(VENV)/has-core
	$(BIN)/python -m studies.claims $(STUDY)

coverage-study: $(VENV)/has-core
	$(BIN)/python -m studies.coverage $(STUDY)

reference: $(VENV)/has-core
	$(BIN)/python scripts/generate.py

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

EXTRAS_test := [test,spark]
EXTRAS_bench := [bench,spark]

$(VENV)/has-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.$(EXTRAS_$*)'
	@touch $@
