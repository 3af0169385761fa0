# Each test_NAME.c is a cmocka program of its own, $(BUILD)/unit/test_NAME.
UNIT_TESTS := $(patsubst tests/%.c,$(BUILD)/%,$(wildcard tests/unit/test_*.c))
UNIT_SUPPORT := $(BUILD)/libunit.a

$(UNIT_SUPPORT): $(call objects,$(wildcard tests/unit/support/*.c))
	$(call step,AR)
	$(QUIET)rm -f $@ && $(AR) qcsT $@ $^

$(BUILD)/unit/%: $(BUILD)/obj/tests/unit/%.c.o $(UNIT_SUPPORT) $(LIBRARY)
	$(call step,LINK)
	$(QUIET)$(LINK) $(filter %.o,$^) $(UNIT_SUPPORT) $(LIBRARY) $(PEER_LIBRARIES) -lcmocka $(LIBRARIES) -o $@

unit-test: $(UNIT_TESTS:$(BUILD)/unit/test_%=unit-test-%)

unit-test-%: all $(BUILD)/unit/test_%
	@$(BUILD)/unit/test_$*

.PHONY: unit-test
