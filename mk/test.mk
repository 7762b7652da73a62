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

$(BUILD)/tests/test_confine: $(BUILD)/obj/agent/messenger/allow_list.o
$(BUILD)/tests/fuzz_eyaml: LIBS += -lcrypto
$(BUILD)/tests/fuzz_rpc: $(BUILD)/obj/agent/messenger/oslo.o $(BUILD)/obj/agent/messenger/zerorpc.o
$(BUILD)/tests/fuzz_rpc: LIBS += $(MSGPACK)
$(BUILD)/tests/fuzz_system: LIBS += \
	$(patsubst %,-Xlinker --wrap=%,io_read_file_if_exists step_run_tool command_ask fsetxattr fremovexattr \
		spawn_run fact_list)
$(BUILD)/tests/fuzz_evaluate: LIBS += $(patsubst %,-Xlinker --wrap=%,\
	spawn_check spawn_start fork vfork open io_exists arena_alloc vec_make_room run_check_stack)

.PHONY: test test-programs fuzz lint
test-programs: all $(UNIT_TESTS) $(FUZZERS)

test:
	@scripts/install-packages build test modules $(filter sanitize,$(FLAVOURS))
	@scripts/download-packages
	@$(MAKE) -j$$(nproc) test-programs
	@$(if $(filter sanitize,$(FLAVOURS)),$(MAKE) -j$$(nproc) SANITIZE=1 test-programs)
	@FLAVOURS="$(FLAVOURS)" tests/run

# The long run of every fuzz target. A finding is saved in build/sanitize; add it to the target's seeds.
FUZZ_SECONDS ?= 600
fuzz:
	@scripts/install-packages build test sanitize
	@$(MAKE) -j$$(nproc) SANITIZE=1 test-programs
	@FUZZ_SECONDS=$(FUZZ_SECONDS) FUZZ_FINDINGS=$(CURDIR)/build/sanitize \
		tests/run --flavour sanitize --numprocesses $$(nproc) -rP -k test_fuzz tests/test_programs.py

lint:
	@scripts/install-packages build test lint
	@scripts/lint
	@echo "Lint is clean."

# For scripts: `make print-LAYERS`.
print-%:
	@echo $($*)
