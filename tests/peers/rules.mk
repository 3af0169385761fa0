# Adapters to other projects' libraries, for tests and benchmarks only. Each NAME_peer.mk says who links one.
include $(wildcard tests/peers/*_peer.mk)
