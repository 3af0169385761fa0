$(BUILD)/bench/bench_read: PEER_LIBRARIES = -lassimp
$(BUILD)/bench/bench_read: | $(BUILD)/facetd-import
