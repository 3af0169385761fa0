#include "server/access/tokens.h"

#include <nettle/memops.h>
#include <pthread.h>
#include <stdlib.h>

#include "protocol/text/words.h"
#include "server/base/digest.h"
#include "server/base/text_file.h"

const char *const ROLE_NAMES[] = {"anyone", "read", "run", "admin", NULL};

typedef struct Entry {
    Digest hash;
    Grant grant;
} Entry;

typedef struct Grants {
    Pool pool;
    Entry *items;
    size_t count, capacity;
} Grants;

struct Tokens {
    const char *path;
    pthread_rwlock_t lock;
    Grants grants;
};

static bool is_visible_ascii(const char *text) {
    while (*text > ' ' && *text < 0x7F) {
        text++;
    }
    return *text == '\0';
}

static const char *value_after(const char *word, const char *prefix) {
    return strncmp(word, prefix, strlen(prefix)) == 0 ? word + strlen(prefix) : NULL;
}

// No error quotes the word, since all of its line may be secret.
static bool read_word(const char *word, bool is_first, Grant *grant, Error *error) {
    const char *name = value_after(word, "name="), *priority = value_after(word, "max-priority=");
    if (name) {
        const size_t length = (size_t)snprintf(grant->name, sizeof grant->name, "%s", name);
        return (length > 0 && length < sizeof grant->name && is_visible_ascii(name)) ||
               FAIL(error, ERROR_INVALID, "name= takes 1 to %zu ASCII characters", sizeof grant->name - 1);
    }
    if (priority) {
        grant->max_priority = priority[0] - '0';
        return (grant->max_priority >= 0 && grant->max_priority < PRIORITY_COUNT && !priority[1]) ||
               FAIL(error, ERROR_INVALID, "max-priority= takes 0 to %d", PRIORITY_COUNT - 1);
    }
    const int role = is_first ? words_find(ROLE_NAMES, word, strlen(word)) : -1;
    grant->role = (Role)role;
    return role > ROLE_ANYONE ||
           FAIL(error, ERROR_INVALID,
                "a token may be followed by read, run or admin, and then by name=NAME and max-priority=N");
}

static bool read_line(void *untyped, char *line, Error *error) {
    // A CR between a token and its role is a space. Taken for a line end, it would make the token an admin's.
    static const char SPACE[] = " \t\r";
    Grants *grants = untyped;
    if (!check_no_stray_cr(strchrnul(line, '#'), error)) {
        return false;
    }
    const char *token = strtok_r(line, SPACE, &line);
    if (!token || *token == '#') {
        return true;
    }
    if (!is_visible_ascii(token)) {
        return FAIL(error, ERROR_INVALID, "expected a token in ASCII");
    }
    Grant grant = {ROLE_ADMIN, .max_priority = PRIORITY_COUNT - 1};
    bool is_first = true;
    for (const char *word; (word = strtok_r(NULL, SPACE, &line)) && *word != '#'; is_first = false) {
        if (!read_word(word, is_first, &grant, error)) {
            return false;
        }
    }
    if (!POOL_RESERVE(&grants->pool, grants->items, grants->capacity, grants->count + 1, error)) {
        return false;
    }
    const Bytes secret = bytes_of_text(token);
    grants->items[grants->count++] = (Entry){digest_of(&secret, 1), grant};
    return true;
}

bool tokens_reload(Tokens *tokens, size_t *count, Error *error) {
    Grants grants = {0};
    const bool ok = text_file_read("token-file", tokens->path, read_line, &grants, error);
    if (ok) {
        *count = grants.count;
        pthread_rwlock_wrlock(&tokens->lock);
        const Grants earlier = tokens->grants;
        tokens->grants = grants;
        pthread_rwlock_unlock(&tokens->lock);
        grants = earlier;
    }
    pool_clear(&grants.pool);
    return ok;
}

Tokens *tokens_open(const char *path, Error *error) {
    Tokens *tokens = malloc(sizeof *tokens);
    if (!tokens) {
        error_set(error, ERROR_BUSY, "out of host memory");
        return NULL;
    }
    *tokens = (Tokens){.path = path, .lock = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP};
    size_t count;
    if (!tokens_reload(tokens, &count, error) ||
        !(count > 0 || FAIL(error, ERROR_INVALID, "token-file %s holds no token", path))) {
        tokens_close(tokens);
        return NULL;
    }
    return tokens;
}

void tokens_close(Tokens *tokens) {
    if (tokens) {
        pool_clear(&tokens->grants.pool);
        free(tokens);
    }
}

// Of two lines with the same token, the one with the higher role counts.
Grant tokens_find(Tokens *tokens, Bytes token) {
    const Digest hash = digest_of(&token, 1);
    Grant found = {.role = ROLE_ANYONE};
    pthread_rwlock_rdlock(&tokens->lock);
    for (size_t index = 0; index < tokens->grants.count; index++) {
        const Entry *entry = &tokens->grants.items[index];
        if (memeql_sec(hash.text, entry->hash.text, DIGEST_LENGTH) && entry->grant.role > found.role) {
            found = entry->grant;
        }
    }
    pthread_rwlock_unlock(&tokens->lock);
    return found;
}
