# Each fuzz_NAME.c is a libFuzzer program that starts from seeds/NAME. `make fuzz` runs each for FUZZ_RUNS
# inputs from a fixed seed; `make fuzz-NAME FUZZ_RUNS=-1 FUZZ_OPTIONS=-max_total_time=600` runs one for longer.
# An input that breaks one is left in $(FUZZ_BUILD)/found: give it to $(FUZZ_BUILD)/bin/fuzz_NAME to see it again.
FUZZ_BUILD := $(BUILD)/fuzz
FUZZ_RUNS ?= 5000
FUZZ_CC ?= clang
FUZZ_CXX ?= clang++
FUZZ_NAMES := $(patsubst tests/fuzz/fuzz_%.c,%,$(wildcard tests/fuzz/fuzz_*.c))

fuzz: $(FUZZ_NAMES:%=fuzz-%)

fuzzers:
	@$(MAKE) BUILD=$(FUZZ_BUILD) CC='$(FUZZ_CC)' CXX='$(FUZZ_CXX)' CUDA=0 WERROR= SANITIZE=address,undefined \
		CFLAGS='-O1 -g -fsanitize=fuzzer-no-link' $(FUZZ_NAMES:%=$(FUZZ_BUILD)/bin/fuzz_%)

$(FUZZ_NAMES:%=fuzz-%): fuzz-%: fuzzers
	@rm -rf $(FUZZ_BUILD)/corpus/$* && mkdir -p $(FUZZ_BUILD)/corpus/$* $(FUZZ_BUILD)/found
	@$(FUZZ_BUILD)/bin/fuzz_$* -seed=1 -runs=$(FUZZ_RUNS) -max_len=4096 -timeout=20 -malloc_limit_mb=256 \
		-artifact_prefix=$(FUZZ_BUILD)/found/$*- $(FUZZ_OPTIONS) $(FUZZ_BUILD)/corpus/$* tests/fuzz/seeds/$* \
		>$(FUZZ_BUILD)/$*.log 2>&1 || { tail -n 60 $(FUZZ_BUILD)/$*.log; false; }
	@echo "  FUZZ $*: $$(tail -n 1 $(FUZZ_BUILD)/$*.log)"

# The rest runs in the inner make. The parsers need no kernels.
$(BUILD)/libparsers.a: $(call objects,$(call sources,kernels/base kernels/memory kernels/maths kernels/geometry kernels/asset kernels/arrays protocol \
		tests/fuzz/support,*.c) \
		$(call sources,protocol,*.cpp))
	$(call step,AR)
	$(QUIET)rm -f $@ && $(AR) qcsT $@ $^

$(BUILD)/bin/fuzz_%: $(BUILD)/obj/tests/fuzz/fuzz_%.c.o $(BUILD)/libparsers.a
	$(call step,LINK)
	$(QUIET)$(LINK) -fsanitize=fuzzer $^ $(LIBRARIES) -o $@

.PHONY: fuzz fuzzers $(FUZZ_NAMES:%=fuzz-%)
