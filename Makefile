PYTHON ?= python3
BIN := .venv/bin
# The cluster's tests that follow the unit tests, so that both halves of `test` end together.
MORE := tests/cluster/monitoring tests/cluster/workflows

.PHONY: install demo test test-unit test-cluster test-unit-and-more test-rest lint generate bench-dispatch

install: .venv/installed

.venv/installed: pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Stretto needs Python 3.11 or newer. Name one: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	@touch $@

demo: install
	$(BIN)/stretto demo

# The cluster's tests mostly wait, so the others run beside them; but not beside those that have
# deadlines to meet.
test: lint
	$(BIN)/pytest tests/cluster -m alone
	$(MAKE) --jobs=2 --keep-going --output-sync test-unit-and-more test-rest

test-unit-and-more: install
	$(BIN)/pytest tests/unit
	$(BIN)/pytest $(MORE) -m 'not alone'

test-rest: install
	$(BIN)/pytest tests/cluster $(addprefix --ignore=,$(MORE)) -m 'not alone'

test-unit: install
	$(BIN)/pytest tests/unit

test-cluster: install
	$(BIN)/pytest tests/cluster

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

generate: install
	$(BIN)/python -m stretto.api.generate
	$(BIN)/python -m monitoring.generate

bench-dispatch: install
	$(BIN)/python benchmarks/dispatch.py

.PHONY: bench-turnover

bench-turnover: install
	$(BIN)/python -m benchmarks.turnover $(ARGS)

.PHONY: bench-large-output bench-members bench-assimilate check-history-match

check-history-match: install
	$(BIN)/python -m benchmarks.history_match build/history-match $(ARGS)

bench-assimilate: install
	$(BIN)/python -m benchmarks.assimilate $(ARGS)

bench-large-output: install
	$(BIN)/python benchmarks/large_output.py $(ARGS)

bench-members: install
	$(BIN)/python benchmarks/members.py $(ARGS)

.PHONY: bench-planner bench-signals bench-workflows bench-calibration bench-planning-speed paper

bench-planner: install
	$(BIN)/python -m benchmarks.planner.compare $(ARGS)

bench-signals: install
	$(BIN)/python -m benchmarks.planner.signals $(ARGS)

bench-workflows: install
	$(BIN)/python -m benchmarks.planner.workflows $(ARGS)

bench-calibration: install
	$(BIN)/python -m benchmarks.planner.calibration $(ARGS)

bench-planning-speed: install
	$(BIN)/python -m benchmarks.planner.speed $(ARGS)

paper: install
	$(BIN)/python -m examples.paper.experiment --picture docs/images/paper.png

include images/images.mk
include tests/e2e/e2e.mk
