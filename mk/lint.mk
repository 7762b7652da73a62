.PHONY: lint
lint:
	@scripts/install-packages build test lint
	@scripts/lint
	@echo "Lint is clean."

# For scripts: `make print-LAYERS`.
print-%:
	@echo $($*)
