# See docs/chaos.md.
.PHONY: chaos

chaos: install
	$(BIN)/python -m tests.chaos $(ARGS)
