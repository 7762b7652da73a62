# `make bench` runs the benchmarks; BENCH="small steps" picks some. STX=<checkout of stx-puppet> adds StarlingX's, and
# MODULES=<the modules that StarlingX ships> its boot. PUBLIC_MODULES=<checkouts of public modules> adds a site of those.
# docs/performance.md has the method.
.PHONY: bench bench-compile bench-request bench-boot bench-modules bench-fleet
BENCH_EXTRAS := $(if $(STX),bench-compile bench-request $(if $(MODULES),bench-boot)) $(if $(PUBLIC_MODULES),bench-modules)
bench:
	@scripts/install-packages build test bench
	@$(MAKE) -j$$(nproc) all
	@missed=0; tests/bench/run $(BENCH) || missed=1; \
		$(foreach extra,$(BENCH_EXTRAS),$(MAKE) $(extra) || missed=1;) \
		$(if $(STX),,echo "Left out, for want of STX: StarlingX's request and compiles";) \
		$(if $(and $(STX),$(MODULES)),,echo "Left out, for want of STX and MODULES: StarlingX's boot";) \
		$(if $(PUBLIC_MODULES),,echo "Left out, for want of PUBLIC_MODULES: the site of 20 modules";) exit $$missed

bench-compile: conformance-inputs
	@$(WITH_STARLINGX) /usr/bin/python3 tests/bench/starlingx_compile.py $(BUILD)/agent $(STX)

bench-request: conformance-inputs
	@disk=$$(mktemp -d -p /var/tmp) && trap 'rm -rf $$disk' EXIT && \
		$(WITH_STARLINGX) --keep $$disk /usr/bin/python3 tests/bench/starlingx_request.py $(BUILD)/agent $(STX) $$disk

# No StarlingX runs on Debian 12, whose Puppet cannot apply the boot manifests. There the boot is timed on Debian 11.
bench-boot: conformance-inputs
	@test -d "$(MODULES)" || { echo "this needs MODULES=<folder>, as docs/migration.md describes" >&2; exit 64; }
	@if grep -q '^12\.' /etc/debian_version; then $(MAKE) bench-boot DEBIAN=11; \
		else $(PYTHON_ENVIRONMENT) /usr/bin/python3 tests/bench/starlingx_boot.py $(BUILD)/agent $(STX); fi

bench-modules:
	@test -d "$(PUBLIC_MODULES)" || { echo "this needs PUBLIC_MODULES=<folder>, as docs/modules.md describes" >&2; exit 64; }
	@scripts/install-packages build test modules
	@$(MAKE) -j$$(nproc) all
	@$(PYTHON_ENVIRONMENT) /usr/bin/python3 tests/bench/modules_site.py $(BUILD)/agent $(PUBLIC_MODULES) $(BUILD)/bench-packages

# A request, a site and changes to it, for 250 real agents; HOSTS=N for another number. It takes every core.
bench-fleet:
	@scripts/install-packages build test
	@$(MAKE) -j$$(nproc) all
	@ulimit -Sn $$(ulimit -Hn); $(PYTHON_ENVIRONMENT) /usr/bin/python3 tests/bench/fleet_rollout.py \
		$(if $(HOSTS),--hosts $(HOSTS))
