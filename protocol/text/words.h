// Lists of names, for errors that say what would be accepted and for parameters given with commas.
#pragma once

#include <stdbool.h>
#include <stddef.h>

// "a, b, c", cut short if it grows long. Start one with `{0}`.
typedef struct Words {
    char text[360];
    size_t length;
} Words;

void words_add(Words *words, const char *word);

// Of a list that ends with NULL.
Words words_of(const char *const *list);

// The index of the `length` bytes at `word` in a list that ends with NULL, or -1.
int words_find(const char *const *list, const char *word, size_t length);

// Whether `word` is an item of "a,b, c", whatever its letter case. `list` may be NULL.
bool words_listed(const char *list, const char *word);
