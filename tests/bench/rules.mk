# Each bench_NAME.c is a program of its own, $(BUILD)/bench/bench_NAME.
BENCHMARKS := $(patsubst tests/%.c,$(BUILD)/%,$(wildcard tests/bench/bench_*.c))
BENCH_SUPPORT := $(BUILD)/libbench.a

$(BENCH_SUPPORT): $(call objects,$(wildcard tests/bench/support/*.c))
	$(call step,AR)
	$(QUIET)rm -f $@ && $(AR) qcsT $@ $^

$(BUILD)/bench/%: $(BUILD)/obj/tests/bench/%.c.o $(BENCH_SUPPORT) $(LIBRARY)
	$(call step,LINK)
	$(QUIET)$(LINK) $(filter %.o,$^) $(BENCH_SUPPORT) $(LIBRARY) $(PEER_LIBRARIES) $(LIBRARIES) -o $@
