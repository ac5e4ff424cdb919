.PHONY: test-simulation

# ARGS may be --count, --first-seed, --jobs or --seed. See docs/simulation-testing.md.
test-simulation: install
	$(BIN)/python -m tests.simulation $(ARGS)
