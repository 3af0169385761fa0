# facetd-faulty is the daemon with devices that fail when told to, for tests/api/test_faults.py.
FAULTY := $(BUILD)/facetd-faulty
TEST_PROGRAMS += $(FAULTY)

$(FAULTY): $(SERVER_OBJECTS) $(LIBRARY_OBJECTS) $(call objects,$(wildcard tests/fault/*.c) tests/fault/list.h.cpu \
		$(if $(AVX2),tests/fault/list.h.avx2) $(if $(filter 1,$(CUDA)),tests/fault/list.h.cuda))
	$(call step,LINK)
	$(QUIET)$(LINK) -Wl,--wrap=device_open_cpu,--wrap=device_open_gpu $^ $(LIBRARIES) -o $@

api-test: $(FAULTY)
