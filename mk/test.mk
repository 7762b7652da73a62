# Unit tests (cmocka), fuzz targets (libFuzzer) and the end-to-end tests (pytest) that run them all.
UNIT_TESTS := $(patsubst tests/unit/%.c,$(BUILD)/tests/%,$(wildcard tests/unit/test_*.c))
FUZZERS := $(if $(SANITIZE),$(patsubst tests/fuzz/%.c,$(BUILD)/tests/%,$(wildcard tests/fuzz/fuzz_*.c)))

# A test of a program's own code adds that program's objects and LIBS in a rule of its own.
$(BUILD)/tests/test_%: $(BUILD)/obj/tests/unit/test_%.o $(LIBRARY)
	@mkdir -p $(@D)
	@$(LINK) $(filter %.o,$^) $(LIBRARY) $(LIBS) -lcmocka -o $@

$(BUILD)/tests/fuzz_%: $(BUILD)/obj/tests/fuzz/fuzz_%.o $(LIBRARY)
	@mkdir -p $(@D)
	@$(LINK) -fsanitize=fuzzer $(filter %.o,$^) $(LIBRARY) $(LIBS) -o $@

.PHONY: test test-programs
test-programs: all $(UNIT_TESTS) $(FUZZERS)

test:
	@scripts/install-packages build test
	@$(MAKE) -j$$(nproc) test-programs
	@$(MAKE) -j$$(nproc) SANITIZE=1 test-programs
	@tests/run
