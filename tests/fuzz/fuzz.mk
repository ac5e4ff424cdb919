# See `python -m tests.fuzz --help` for what ARGS takes.
.PHONY: fuzz

.venv/installed-fuzz: .venv/installed
	$(BIN)/python -m pip install --quiet --editable '.[fuzz]'
	@touch $@

fuzz: .venv/installed-fuzz
	nice $(BIN)/python -m tests.fuzz $(ARGS)
