# The part of `make conformance` that applies StarlingX's classes. It makes its own throwaway hosts.
.PHONY: conformance-runs
conformance: conformance-runs
conformance-runs: conformance-inputs
	@PYTHONPATH=$(CURDIR)/tests PYTHONDONTWRITEBYTECODE=1 LANG=C.UTF-8 /usr/bin/python3 \
		tests/conformance/starlingx_runs.py $(BUILD)/agent $(STX) $(BUILD)/conformance $(CLASSES)
