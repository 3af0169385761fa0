BULLET_PEER := $(BUILD)/obj/tests/peers/bullet_peer.cpp.o
BULLET_USERS := $(BUILD)/unit/test_broadphase $(BUILD)/bench/bench_broadphase

$(BULLET_PEER): CPPFLAGS += $(patsubst -I%,-isystem %,$(shell pkg-config --cflags bullet))
$(BULLET_USERS): $(BULLET_PEER)
$(BULLET_USERS): PEER_LIBRARIES = -lBulletCollision -lLinearMath
