#include "server/access/tokens.h"

#include <nettle/memops.h>
#include <pthread.h>
#include <stdlib.h>

#include "protocol/text/words.h"
#include "server/base/digest.h"
#include "server/base/text_file.h"

const char *const ROLE_NAMES[] = {"anyone", "read", "run", "admin", NULL};

typedef struct Grant {
    Digest hash;
    Role role;
} Grant;

typedef struct Grants {
    Pool pool;
    Grant *items;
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

// No error quotes the line, which may be all secret.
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
    const char *word = strtok_r(NULL, SPACE, &line);
    const bool has_role = word && *word != '#';
    const int role = has_role ? words_find(ROLE_NAMES, word, strlen(word)) : ROLE_ADMIN;
    const char *rest = has_role ? strtok_r(NULL, SPACE, &line) : NULL;
    if (role <= ROLE_ANYONE || (rest && *rest != '#') || !is_visible_ascii(token)) {
        return FAIL(error, ERROR_INVALID, "expected a token in ASCII, and then read, run, admin or nothing");
    }
    if (!POOL_RESERVE(&grants->pool, grants->items, grants->capacity, grants->count + 1, error)) {
        return false;
    }
    const Bytes secret = bytes_of_text(token);
    grants->items[grants->count++] = (Grant){digest_of(&secret, 1), (Role)role};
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

Role tokens_role(Tokens *tokens, Bytes token) {
    const Digest hash = digest_of(&token, 1);
    uint32_t role = ROLE_ANYONE;
    pthread_rwlock_rdlock(&tokens->lock);
    for (size_t index = 0; index < tokens->grants.count; index++) {
        const Grant *grant = &tokens->grants.items[index];
        role = max_u32(role, grant->role * (uint32_t)memeql_sec(hash.text, grant->hash.text, DIGEST_LENGTH));
    }
    pthread_rwlock_unlock(&tokens->lock);
    return (Role)role;
}
