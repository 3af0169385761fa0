# `make soak` runs each long trial of docs/operations.md, and `make soak-NAME SOAK=--help` one of them.
SOAKS := kills rollbacks crowd memory restarts schema stalls

soak:
	@for name in $(SOAKS) races; do $(MAKE) soak-$$name || exit; done

soak-setup: test-setup
	$(call install_packages,$(BENCH_PACKAGES))
	$(call install_python,tests/soak/requirements.txt)

$(SOAKS:%=soak-%): soak-%: soak-setup all
	$(WITH_BUILD) $(PYTHON) -m soak.$* $(SOAK)

client-trial: deb
	tests/soak/client.sh $(DEB)

RACING = BUILD=$(BUILD)/thread SANITIZE=thread CUDA=0 CFLAGS='-O1 -g1'

# A daemon that has had a report exits with an error, which fails whatever started it. One that has lost
# its device leaves its threads behind on purpose.
soak-races:
	@$(MAKE) $(IN_PARALLEL) $(RACING) races

racing-programs:
	@$(MAKE) $(RACING) all $(BUILD)/thread/facetd-faulty $(BUILD)/thread/facetd-interleaved

$(BUILD)/facetd-interleaved: $(SERVER_OBJECTS) $(LIBRARY_OBJECTS) $(call objects,tests/soak/interleaved.c)
	$(call step,LINK)
	$(QUIET)$(LINK) -Wl,--wrap=team_run $^ $(LIBRARIES) -o $@

races: all $(BUILD)/facetd-faulty $(BUILD)/facetd-interleaved
	TSAN_OPTIONS=halt_on_error=1:report_thread_leaks=0 $(WITH_BUILD) sh -ec ' \
		$(BUILD)/facetd-interleaved hashes >/dev/null; \
		$(PYTHON) -m pytest -q -n 2 --dist worksteal $(patsubst %,tests/api/test_%.py,access async connections faults full_disk http rollback scenes service stalls store systemd watching); \
		$(PYTHON) -m soak.crowd --clients 300; $(PYTHON) -m soak.restarts --restarts 5; \
		$(PYTHON) -m soak.kills --kills 5; $(PYTHON) -m soak.memory --requests 20000 --no-verdict'

.PHONY: soak soak-setup $(SOAKS:%=soak-%) soak-races racing-programs races client-trial
