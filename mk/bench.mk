# `make bench` runs them all; BENCH="small steps" picks some. docs/performance.md has the method.
.PHONY: bench
bench:
	@scripts/install-packages build bench
	@$(MAKE) -j$$(nproc) all
	@tests/bench/run $(BENCH)
