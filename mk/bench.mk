# `make bench` runs the benchmarks; BENCH="small steps" picks some. With STX=<checkout of stx-puppet> it adds
# StarlingX's. docs/performance.md has the method.
.PHONY: bench bench-compile bench-request bench-fleet
bench:
	@scripts/install-packages build bench
	@$(MAKE) -j$$(nproc) all
	@missed=0; tests/bench/run $(BENCH) || missed=1; \
		$(if $(STX),$(MAKE) -k bench-compile bench-request || missed=1;) exit $$missed

bench-compile: conformance-inputs
	@$(WITH_STARLINGX) /usr/bin/python3 tests/bench/starlingx_compile.py $(BUILD)/agent $(STX)

bench-request: conformance-inputs
	@disk=$$(mktemp -d -p /var/tmp) && trap 'rm -rf $$disk' EXIT && \
		$(WITH_STARLINGX) --keep $$disk /usr/bin/python3 tests/bench/starlingx_request.py $(BUILD)/agent $(STX) $$disk

# A request, a site and changes to it, for 250 real agents; HOSTS=N for another number. It takes every core.
bench-fleet:
	@scripts/install-packages build test
	@$(MAKE) -j$$(nproc) all
	@ulimit -Sn $$(ulimit -Hn); $(PYTHON_ENVIRONMENT) /usr/bin/python3 tests/bench/fleet_rollout.py \
		$(if $(HOSTS),--hosts $(HOSTS))
