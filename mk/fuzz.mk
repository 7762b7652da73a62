# The long run of every fuzz target. A finding is saved in build/sanitize; add it to the target's seeds.
FUZZ_SECONDS ?= 600
.PHONY: fuzz
fuzz:
	@scripts/install-packages build test
	@$(MAKE) -j$$(nproc) SANITIZE=1 test-programs
	@FUZZ_SECONDS=$(FUZZ_SECONDS) tests/run --flavour sanitize --numprocesses $$(nproc) -rP -k test_fuzz tests/test_programs.py
