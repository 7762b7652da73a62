# `make conformance STX=<checkout of starlingx/stx-puppet>` compares the agent with Puppet on StarlingX's own
# manifests. It needs root, and works on a throwaway host. CLASSES="a b" limits it to some classes.
# Each comparison is a prerequisite of `conformance`.
CONFORMANCE = PYTHONPATH=tests PYTHONDONTWRITEBYTECODE=1 LANG=C.UTF-8 tests/support/throwaway-host \
	--keep $(STX) /usr/bin/python3

.PHONY: conformance conformance-catalogs conformance-inputs
conformance: conformance-catalogs

conformance-inputs: all
	@test -d "$(STX)" || { echo "usage: make conformance STX=<checkout of starlingx/stx-puppet>" >&2; exit 64; }
	@scripts/install-packages test

conformance-catalogs: conformance-inputs
	@$(CONFORMANCE) tests/conformance/starlingx_catalogs.py $(BUILD)/agent $(STX) $(CLASSES)

.PHONY: bench-compile
bench-compile: conformance-inputs
	@$(CONFORMANCE) tests/bench/starlingx_compile.py $(BUILD)/agent $(STX)
