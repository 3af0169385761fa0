// A few pieces of host work at once, each long enough to be worth a thread.
#pragma once

#include <stddef.h>

enum { MOST_AT_ONCE = 8 };

// Calls `work` on each of `count` items of `size` bytes, and waits for all. `count` is at most MOST_AT_ONCE.
// The caller's thread does the first item, and any that no thread could be started for.
void run_at_once(void *(*work)(void *item), void *items, size_t count, size_t size);
