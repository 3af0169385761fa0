# `make nats-2.10-test` runs the fleet's own tests on Debian 13's NATS, whose races differ from those of 2.9.
NEWER_NATS := build/nats-2.10/usr/sbin/nats-server

$(NEWER_NATS):
	@tests/nats/fetch.sh build/nats-2.10

nats-2.10-test: test-setup $(NEWER_NATS)
	@test ! -x $(NEWER_NATS) || { $(NEWER_NATS) --version && PATH="$(abspath $(dir $(NEWER_NATS))):$$PATH" \
		$(MAKE) api-test PYTEST="-k 'test_fleet.py or test_rollback.py' $(PYTEST)"; }

.PHONY: nats-2.10-test
