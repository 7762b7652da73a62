# `make bench` runs the benchmarks; BENCH="small steps" picks some. With STX=<checkout of stx-puppet> it adds
# StarlingX's. docs/performance.md has the method.
.PHONY: bench bench-request
bench:
	@scripts/install-packages build bench
	@$(MAKE) -j$$(nproc) all
	@missed=0; tests/bench/run $(BENCH) || missed=1; \
		$(if $(STX),$(MAKE) -k bench-compile bench-request || missed=1;) exit $$missed

bench-request: conformance-inputs
	@disk=$$(mktemp -d -p /var/tmp) && trap 'rm -rf $$disk' EXIT && \
		PYTHONPATH=tests PYTHONDONTWRITEBYTECODE=1 LANG=C.UTF-8 tests/support/throwaway-host --keep $(STX) \
		--keep $$disk /usr/bin/python3 tests/bench/starlingx_request.py $(BUILD)/agent $(STX) $$disk
