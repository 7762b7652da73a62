# `make demo` takes one request through the daemon, in a temporary folder.
.PHONY: demo
demo:
	@scripts/install-packages build demo
	@$(MAKE) -j$$(nproc) all
	@scripts/demo $(BUILD)/agent
