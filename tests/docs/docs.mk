# See CONTRIBUTING.md. `make test` has those of these tests that are not marked `long`.
.PHONY: test-docs

test-docs: install
	$(BIN)/pytest tests/unit/docs tests/cluster/docs $(ARGS)
