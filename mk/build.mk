# The programs, and `make demo`.
objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(sort $(foreach layer,$1,$(wildcard agent/$(layer)/*.c agent/$(layer)/*/*.c))))
LIBRARY := $(BUILD)/libagent.a
# Nothing refers by name to what registers itself, so the linker would not take it from the archive.
TYPE_OBJECTS := $(call objects,types)
AGENT_OBJECTS := $(call objects,cli daemon) $(TYPE_OBJECTS)
PROGRAMS := $(addprefix $(BUILD)/,agent agent-listener agent-messenger)

$(BUILD)/obj/%.o: %.c
	@mkdir -p $(@D)
	@echo "  CC   $<"
	@$(COMPILE) -c $< -o $@

# The paths that these take depend on stray words of the stack, which must not steer a fuzzer.
$(BUILD)/obj/agent/base/arena.o $(BUILD)/obj/agent/base/arena_collect.o: \
	FLAVOUR += $(if $(SANITIZE),-fno-sanitize=fuzzer-no-link)

# These hold the version.
$(patsubst %.c,$(BUILD)/obj/%.o,$(shell grep -rlw AGENT_VERSION agent)): Makefile

$(LIBRARY): $(call objects,$(filter-out $(PROGRAM_LAYERS),$(LAYERS)))
	@rm -f $@
	@$(AR) rcsT $@ $^

$(BUILD)/agent: $(AGENT_OBJECTS) $(LIBRARY)
	@echo "  LINK $@"
	@$(LINK) $^ $(LIBS) -o $@

# These two parse what comes from outside, without privilege. Only the messenger links the messaging libraries.
$(BUILD)/agent-listener: $(call objects,listener) $(LIBRARY)
	@echo "  LINK $@"
	@$(LINK) $^ -ljansson -lseccomp -o $@

$(BUILD)/agent-messenger: $(call objects,messenger) $(LIBRARY)
	@echo "  LINK $@"
	@$(LINK) $^ $(LIBS) -lrabbitmq -lssl -lcrypto -lzmq $(MSGPACK) -o $@

# The agent finds what it ships with beside its executable.
$(BUILD)/manifests $(BUILD)/ruby:
	@mkdir -p $(@D)
	@ln -sfnr $(if $(filter ruby,$(@F)),agent/ruby/helper,manifests) $@

# It only makes the Ruby helper start sooner, so building needs no Ruby.
PRECOMPILE := ! command -v ruby >/dev/null || ruby --disable-all -EUTF-8
$(BUILD)/ruby.compiled: $(shell find agent/ruby/helper -name '*.rb')
	@mkdir -p $(@D)
	@$(PRECOMPILE) agent/ruby/helper/precompile.rb $@ || true

.PHONY: all demo clean distclean
all: $(PROGRAMS) $(BUILD)/manifests $(BUILD)/ruby $(BUILD)/ruby.compiled

demo:
	@scripts/install-packages build demo
	@$(MAKE) -j$$(nproc) all
	@scripts/demo $(BUILD)/agent

# The trees of other releases take minutes to make, and belong to root.
clean:
	rm -rf $(filter-out build/trees,$(wildcard build/*))

distclean:
	rm -rf --one-file-system build

-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
