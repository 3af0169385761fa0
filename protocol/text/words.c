#include "protocol/text/words.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

void words_add(Words *words, const char *word) {
    snprintf(words->text + words->length, sizeof words->text - words->length, "%s%s",
             words->length ? ", " : "", word);
    words->length = strlen(words->text);
}

Words words_of(const char *const *list) {
    Words words = {0};
    for (; *list; list++) {
        words_add(&words, *list);
    }
    return words;
}

int words_find(const char *const *list, const char *word, size_t length) {
    for (int index = 0; list && list[index]; index++) {
        if (strlen(list[index]) == length && memcmp(list[index], word, length) == 0) {
            return index;
        }
    }
    return -1;
}

bool words_listed(const char *list, const char *word) {
    static const char SEPARATORS[] = ",; \t";
    while (list && *list) {
        const size_t length = strcspn(list, SEPARATORS);
        if (length == strlen(word) && strncasecmp(list, word, length) == 0) {
            return true;
        }
        list += length + strspn(list + length, SEPARATORS);
    }
    return false;
}
