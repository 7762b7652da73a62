# The messenger is the only program that links the messaging libraries.
PROGRAMS += $(BUILD)/agent-messenger

$(BUILD)/agent-messenger: $(call objects,messenger) $(LIBRARY)
	@echo "  LINK $@"
	@$(LINK) $^ $(LIBS) -lrabbitmq -lssl -lcrypto -lzmq -lmsgpackc -o $@

$(BUILD)/tests/fuzz_rpc: $(BUILD)/obj/agent/messenger/oslo.o $(BUILD)/obj/agent/messenger/zerorpc.o
$(BUILD)/tests/fuzz_rpc: LIBS += -lmsgpackc

# One request to 250 real agents; HOSTS=N for another number. It takes every core while it runs.
.PHONY: bench-fleet
bench-fleet:
	@scripts/install-packages build test
	@$(MAKE) -j$$(nproc) all
	@ulimit -Sn $$(ulimit -Hn); PYTHONDONTWRITEBYTECODE=1 PYTHONPATH=tests \
		/usr/bin/python3 tests/bench/fleet_rollout.py $(if $(HOSTS),--hosts $(HOSTS))
