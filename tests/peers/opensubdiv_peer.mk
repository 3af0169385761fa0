OPENSUBDIV_USERS := $(BUILD)/unit/test_subdivision $(BUILD)/bench/bench_subdivision

$(OPENSUBDIV_USERS): $(BUILD)/obj/tests/peers/opensubdiv_peer.cpp.o
$(OPENSUBDIV_USERS): PEER_LIBRARIES = -losdCPU
