# The messenger is the only program that links the messaging libraries.
PROGRAMS += $(BUILD)/agent-messenger

$(BUILD)/agent-messenger: $(call objects,messenger) $(LIBRARY)
	@echo "  LINK $@"
	@$(LINK) $^ $(LIBS) -lrabbitmq -lssl -lcrypto -lzmq -lmsgpackc -o $@

RPC_TESTS := $(BUILD)/tests/fuzz_rpc $(BUILD)/tests/test_rpc
$(RPC_TESTS): $(BUILD)/obj/agent/messenger/oslo.o $(BUILD)/obj/agent/messenger/zerorpc.o
$(RPC_TESTS): LIBS += -lmsgpackc
