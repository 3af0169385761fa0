#pragma once

#include <stddef.h>

// The struct of which `pointer` is the `member`. A pointer of another type than the member's draws a warning.
#define CONTAINER_OF(pointer, Type, member) \
    ((Type *)((char *)(1 ? (pointer) : &((Type *)0)->member) - offsetof(Type, member)))
