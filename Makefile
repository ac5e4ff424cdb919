PYTHON ?= python3
BIN := .venv/bin
# The cluster's tests that follow the unit tests, so that both halves of `test` end together.
MORE := tests/cluster/monitoring tests/cluster/workflows
PURE := tests/unit/core tests/unit/simulator

.PHONY: install demo test test-long test-unit test-cluster lint generate bench
.PHONY: test-alone test-pure test-unit-and-more test-rest

install: .venv/installed

.venv/installed: pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Stretto needs Python 3.11 or newer. Name one: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	@touch $@

demo: install
	$(BIN)/stretto demo

# Two halves at a time. Tests that have deadlines to meet share the cores only with those that
# read no clock, which give way to them.
test: lint
	$(MAKE) --jobs=2 --keep-going --output-sync test-alone test-pure
	$(MAKE) --jobs=2 --keep-going --output-sync test-unit-and-more test-rest

test-alone: install
	$(BIN)/pytest tests/cluster -m 'alone and not long'

test-pure: install
	nice -n 19 $(BIN)/pytest $(PURE) -m 'not long'

test-unit-and-more: install
	$(BIN)/pytest tests/unit $(addprefix --ignore=,$(PURE)) -m 'not long'
	$(BIN)/pytest $(MORE) -m 'not alone and not long'

test-rest: install
	$(BIN)/pytest tests/cluster $(addprefix --ignore=,$(MORE)) -m 'not alone and not long'

test-long: install
	$(BIN)/pytest -m long --ignore=tests/cluster/docs
	STRETTO_WORLDS=120 $(BIN)/pytest tests/unit/simulator/test_promises.py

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

# ARGS may name cases, and give --rounds.
bench: install
	$(BIN)/python -m benchmarks.speed $(ARGS)

.PHONY: record-release test-skew

record-release: install
	$(BIN)/python -m tests.cluster.releases.record HEAD

test-skew: install
	$(BIN)/python -m tests.cluster.releases.skew $(OLDER)

.PHONY: bench-turnover bench-elasticity bench-checkpoints

bench-elasticity: install
	$(BIN)/python -m benchmarks.elasticity $(ARGS)

bench-checkpoints: install
	$(BIN)/python -m benchmarks.checkpoints $(ARGS)

bench-turnover: install
	$(BIN)/python -m benchmarks.turnover $(ARGS)

.PHONY: bench-tuning bench-urgency bench-turnaround

bench-urgency: install
	$(BIN)/python -m benchmarks.urgency $(ARGS)

bench-turnaround: install
	$(BIN)/python -m benchmarks.turnaround $(ARGS)

bench-tuning: install
	$(BIN)/python -m benchmarks.tuning.search $(ARGS)
	$(BIN)/python -m benchmarks.tuning.tracks --picture docs/images/tracks.png

.PHONY: bench-large-output bench-members bench-assimilate check-history-match

check-history-match: install
	$(BIN)/python -m benchmarks.history_match build/history-match $(ARGS)

bench-assimilate: install
	$(BIN)/python -m benchmarks.assimilate $(ARGS)

bench-large-output: install
	$(BIN)/python benchmarks/large_output.py $(ARGS)

bench-members: install
	$(BIN)/python -m benchmarks.members $(ARGS)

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
include tests/chaos/chaos.mk
include tests/docs/docs.mk
include tests/e2e/e2e.mk
include tests/fuzz/fuzz.mk
include tests/simulation/simulation.mk
