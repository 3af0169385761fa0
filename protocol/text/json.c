#include "protocol/text/json.h"

#include <malloc.h>
#include <stdlib.h>
#include <time.h>

#include "kernels/maths/maths.h"

// Values this large leave so many small free blocks behind that it pays to hand them back to the system.
enum { WORTH_TRIMMING = 16 << 20 };

static void drop(void *value) {
    json_decref(value);
}

json_t *json_keep(Pool *pool, json_t *value, Error *error) {
    if (!value) {
        error_set(error, ERROR_BUSY, "out of host memory");
    }
    return value && pool_defer(pool, drop, value, error) ? value : NULL;
}

// ---- Reading. Values weigh from 1 to 80 times their text, so what jansson allocates is measured as it
// parses. It does not survive every failed allocation, so none is refused: its text is cut short instead.

typedef struct Parsing {
    Bytes rest;
    size_t held, largest_block;
    Pool budget; // holds only a charge
    Error refusal;
} Parsing;

static _Thread_local Parsing *parsing;

static size_t weight_of(void *block) {
    return block ? malloc_usable_size(block) + sizeof(size_t) : 0;
}

static void *allocate(size_t size) {
    void *block = malloc(size);
    if (parsing) {
        parsing->held += weight_of(block);
        parsing->largest_block = max_u64(parsing->largest_block, size);
    }
    return block;
}

static void release(void *block) {
    if (parsing) {
        parsing->held -= weight_of(block);
    }
    free(block);
}

__attribute__((constructor)) static void measure_jansson(void) {
    json_set_alloc_funcs(allocate, release);
}

// Lists, objects and strings grow by doubling, so there must be room for the largest to do so.
static size_t feed(void *buffer, size_t room, void *untyped) {
    Parsing *self = untyped;
    const size_t needed = self->held + 2 * self->largest_block, charged = self->budget.charged;
    if (needed > charged && !pool_charge(&self->budget, needed - charged, &self->refusal)) {
        return (size_t)-1;
    }
    const size_t size = min_u64(room, self->rest.size);
    if (size > 0) {
        memcpy(buffer, self->rest.data, size);
        self->rest = bytes_of(self->rest.data + size, self->rest.size - size);
    }
    return size;
}

static void drop_and_trim(void *value) {
    json_decref(value);
    malloc_trim(0);
}

json_t *json_read_with(Bytes text, size_t flags, Pool *pool, Error *error) {
    if (bytes_start_with(text, "\xEF\xBB\xBF")) {
        text = bytes_of(text.data + 3, text.size - 3);
    }
    Parsing self = {text, .budget = {.heap = pool->heap, .beside = pool_burden(pool)}};
    json_error_t fault;
    parsing = &self;
    json_t *value = json_load_callback(feed, &self, flags, &fault);
    parsing = NULL;
    void (*const let_go)(void *) = self.budget.charged < WORTH_TRIMMING ? drop : drop_and_trim;
    if (!value || self.refusal.code) {
        let_go(value);
        pool_clear(&self.budget);
        if (self.refusal.code) {
            error_set(error, self.refusal.code, "JSON of %zu bytes, once parsed: %s", text.size,
                      self.refusal.detail);
        } else {
            error_set(error, ERROR_UNREADABLE, "JSON, line %d, column %d: %s", fault.line, fault.column,
                      fault.text);
        }
        return NULL;
    }
    pool_clear(&self.budget);
    return pool_defer(pool, let_go, value, error) && pool_charge(pool, self.held, error) ? value : NULL;
}

json_t *json_read(Bytes text, Pool *pool, Error *error) {
    return json_read_with(text, JSON_REJECT_DUPLICATES | JSON_DECODE_ANY, pool, error);
}

// ---- Writing.

char *json_text(const json_t *value, Pool *pool, Error *error) {
    char *text = json_dumps(value, JSON_COMPACT | JSON_ENCODE_ANY);
    if (!text) {
        error_set(error, ERROR_BUSY, "out of host memory");
        return NULL;
    }
    char *kept = pool_text(pool, text, strlen(text), error);
    free(text);
    return kept;
}

static int write_piece(const char *text, size_t size, void *output) {
    output_write(output, text, size);
    return 0;
}

static void write_new(json_t *value, size_t layout, Output *output) {
    if (json_dump_callback(value, write_piece, output, layout | JSON_ENCODE_ANY) != 0 &&
        !output->error.code) {
        error_set(&output->error, ERROR_BUSY, "out of host memory");
    }
    json_decref(value);
}

void json_write_new(json_t *value, Output *output) {
    write_new(value, JSON_COMPACT, output);
}

void json_write_indented_new(json_t *value, Output *output) {
    write_new(value, JSON_INDENT(1) | JSON_REAL_PRECISION(15), output);
}

json_t *json_string_lossy(const char *text) {
    json_t *string = json_string(text);
    char *ascii = string ? NULL : strdup(text);
    if (ascii) {
        for (char *at = ascii; *at; at++) {
            *at = (unsigned char)*at < 0x80 ? *at : '?';
        }
        string = json_string(ascii);
        free(ascii);
    }
    return string;
}

json_t *json_time(double seconds) {
    const time_t whole = (time_t)seconds;
    struct tm date;
    char text[32];
    if (seconds == 0 || !gmtime_r(&whole, &date) || !strftime(text, sizeof text, "%FT%T", &date)) {
        return json_null();
    }
    return json_sprintf("%s.%03dZ", text, (int)((seconds - (double)whole) * 1000));
}

const char *json_kind(const json_t *value) {
    static const char *const KINDS[] = {
        [JSON_OBJECT] = "an object", [JSON_ARRAY] = "a list",  [JSON_STRING] = "a string",
        [JSON_INTEGER] = "a number", [JSON_REAL] = "a number", [JSON_TRUE] = "true",
        [JSON_FALSE] = "false",      [JSON_NULL] = "null",
    };
    return value ? KINDS[json_typeof(value)] : "nothing";
}
