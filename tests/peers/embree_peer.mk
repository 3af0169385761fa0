EMBREE_USERS := $(addprefix $(BUILD)/,unit/test_rays unit/test_nearest bench/bench_rays bench/bench_points)

$(EMBREE_USERS): $(BUILD)/obj/tests/peers/embree_peer.c.o
$(EMBREE_USERS): PEER_LIBRARIES = $(if $(wildcard /usr/include/embree4),-lembree4,-lembree3)
