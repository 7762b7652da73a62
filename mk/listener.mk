# The unprivileged process that parses what clients of the socket send.
PROGRAMS += $(BUILD)/agent-listener

$(BUILD)/agent-listener: $(call objects,listener) $(LIBRARY)
	@echo "  LINK $@"
	@$(LINK) $^ -ljansson -lseccomp -o $@
