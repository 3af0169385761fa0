// The SQLite file that holds the catalog and the journal. A commit is on the disk when it returns.
//
// Deleting must work on a full disk, though it too is a write. So the write-ahead log always owns some room,
// and a transaction that adds rows first claims their room in the main file. The log can then always be
// emptied into that file, and written again from its start.
#pragma once

#include "kernels/memory/pool.h"

typedef struct Database Database;

// What a query found, as text; a NULL cell is SQL's. Start one with its pool.
typedef struct Rows {
    Pool *pool;
    size_t count, columns;
    const char **cells;
    size_t capacity;
} Rows;

// ":memory:" is one that is never written. Any other is created if need be. One that another process has
// open, or that a later release wrote, is refused.
Database *database_open(const char *path, Error *error);
void database_close(Database *database);

// Runs one statement. `types` has a letter for each argument: s for text (NULL or "" is SQL's NULL), i for an
// int64_t, d for a double (0 is NULL). `rows` may be NULL.
bool database_run(Database *database, Rows *rows, Error *error, const char *sql, const char *types, ...);

// Other threads wait until database_end, which must follow even a failed start. It commits if `ok`.
bool database_begin(Database *database, Error *error);
bool database_end(Database *database, bool ok, Error *error);

// Within a transaction, after the statements that add rows.
bool database_claim_room(Database *database, Error *error);

// After a write that failed: if that was for lack of room, empties the log and says to try again.
bool database_made_room(Database *database, const Error *failure);

static inline const char *const *rows_at(const Rows *rows, size_t row) {
    return rows->cells + row * rows->columns;
}

// 0 for NULL.
double cell_real(const char *cell);
int64_t cell_integer(const char *cell);
