# `make conformance STX=<checkout of starlingx/stx-puppet>` compares the agent with Puppet on StarlingX's own
# manifests. It needs root, and works on throwaway hosts. CLASSES="a b" limits it to some classes or listed runs.
# MODULES=<folder of the third-party modules that StarlingX ships> adds the boot manifests.
PYTHON_ENVIRONMENT := PYTHONPATH=$(CURDIR)/tests PYTHONDONTWRITEBYTECODE=1 LANG=C.UTF-8
WITH_STARLINGX = $(PYTHON_ENVIRONMENT) tests/support/throwaway-host --keep $(STX) $(MODULES:%=--keep %)

.PHONY: conformance conformance-catalogs conformance-runs conformance-shadow conformance-packages conformance-inputs
conformance: conformance-catalogs conformance-runs conformance-shadow conformance-packages

conformance-inputs:
	@test -d "$(STX)" || { echo "this needs STX=<checkout of starlingx/stx-puppet>" >&2; exit 64; }
	@scripts/install-packages build test
	@$(MAKE) -j$$(nproc) all

conformance-catalogs: conformance-inputs
	@$(WITH_STARLINGX) /usr/bin/python3 tests/conformance/starlingx_catalogs.py $(BUILD)/agent $(STX) $(CLASSES)

conformance-runs: conformance-inputs
	@$(PYTHON_ENVIRONMENT) /usr/bin/python3 tests/conformance/starlingx_runs.py $(BUILD)/agent $(STX) \
		$(BUILD)/conformance $(CLASSES)

conformance-shadow: conformance-inputs
	@$(PYTHON_ENVIRONMENT) /usr/bin/python3 tests/conformance/starlingx_shadow.py $(BUILD)/agent $(STX) $(CLASSES)

conformance-packages: conformance-inputs
	@$(MAKE) deb >/dev/null
	@$(PYTHON_ENVIRONMENT) /usr/bin/python3 tests/conformance/starlingx_packages.py $(DEB_DIR) $(STX)

# `make conformance-modules MODULES=<folder>` compares catalogs on public modules, and `conformance-modules-applied`
# the hosts that they leave. Both need root. ONLY="a b" limits the first to some modules, the second to some hosts.
.PHONY: conformance-modules conformance-modules-applied conformance-modules-inputs
conformance-modules-inputs:
	@test -d "$(MODULES)" || { echo "this needs MODULES=<folder>, as docs/modules.md describes" >&2; exit 64; }
	@scripts/install-packages build test modules
	@$(MAKE) -j$$(nproc) all

conformance-modules: conformance-modules-inputs
	@$(PYTHON_ENVIRONMENT) tests/support/throwaway-host --keep $(MODULES) \
		/usr/bin/python3 tests/conformance/modules_catalogs.py $(BUILD)/agent $(MODULES) $(ONLY)

conformance-modules-applied: conformance-modules-inputs
	@$(PYTHON_ENVIRONMENT) /usr/bin/python3 tests/conformance/modules_applied.py $(BUILD)/agent $(MODULES) \
		$(BUILD)/conformance-modules $(ONLY)

# `make conformance-sites SITES=<folder>` compares the roles of public sites. ONLY="a b" names sites or roles.
.PHONY: conformance-sites
conformance-sites:
	@test -d "$(SITES)" || { echo "this needs SITES=<folder>, as docs/modules.md describes" >&2; exit 64; }
	@scripts/install-packages build test modules
	@$(MAKE) -j$$(nproc) all
	@$(PYTHON_ENVIRONMENT) tests/support/throwaway-host --keep $(SITES) \
		/usr/bin/python3 tests/conformance/sites_catalogs.py $(BUILD)/agent $(SITES) $(ONLY)
