#include "server/store/database.h"

#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <sqlite3.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

// Step N takes a database from format N to format N + 1. A released step never changes.
static const char *const MIGRATIONS[] = {
    "CREATE TABLE records (collection TEXT NOT NULL, name TEXT NOT NULL, revision INTEGER NOT NULL,"
    "  file TEXT NOT NULL UNIQUE, created REAL NOT NULL, expires REAL, document TEXT NOT NULL,"
    "  PRIMARY KEY (collection, name));"
    "CREATE INDEX records_by_expiry ON records (expires) WHERE expires IS NOT NULL;"

    "CREATE TABLE uses (user_kind TEXT NOT NULL, user TEXT NOT NULL, collection TEXT NOT NULL, name TEXT NOT "
    "NULL,"
    "  PRIMARY KEY (user_kind, user, collection, name)) WITHOUT ROWID;"
    "CREATE INDEX uses_by_record ON uses (collection, name);"

    "CREATE TABLE jobs (number INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL UNIQUE, kind TEXT NOT "
    "NULL,"
    "  state TEXT NOT NULL, priority INTEGER NOT NULL, fingerprint TEXT, suspect INTEGER NOT NULL DEFAULT 0,"
    "  created REAL NOT NULL, deadline REAL, started REAL, finished REAL,"
    "  request TEXT UNIQUE, result TEXT UNIQUE, reply TEXT, error_code TEXT, error_detail TEXT);"
    "CREATE INDEX jobs_by_turn ON jobs (state, priority DESC, number);"
    "CREATE INDEX jobs_by_deadline ON jobs (deadline) WHERE state = 'queued' AND deadline IS NOT NULL;"
    "CREATE INDEX jobs_by_end ON jobs (finished) WHERE finished IS NOT NULL;",
};

// Bytes. The margin is for the few pages that ending a job or deleting a record can add.
enum { LOG_ROOM = 1 << 20, GROWTH_STEP = 256 << 10, GROWTH_MARGIN = 64 << 10 };

struct Database {
    sqlite3 *connection;
    // SQLite deletes its log on closing, so this file holds the log's room until the next start. Empty for
    // none.
    char room_path[PATH_MAX];
    pthread_mutex_t lock; // recursive, for the statements of a transaction
};

static bool check(const Database *database, int status, Error *error) {
    if (status == SQLITE_OK || status == SQLITE_DONE) {
        return true;
    }
    if (status == SQLITE_BUSY) {
        return FAIL(error, ERROR_CONFLICT, "another facetd is using it");
    }
    const bool full =
        status == SQLITE_FULL || sqlite3_extended_errcode(database->connection) == SQLITE_IOERR_WRITE;
    return FAIL(error, full ? ERROR_STORAGE_FULL : ERROR_INTERNAL, "the store's index: %s",
                sqlite3_errmsg(database->connection));
}

static bool execute(const Database *database, const char *script, Error *error) {
    return check(database, sqlite3_exec(database->connection, script, NULL, NULL, NULL), error);
}

static int bind_all(sqlite3_stmt *statement, const char *types, va_list arguments) {
    int status = SQLITE_OK;
    for (int place = 1; *types && status == SQLITE_OK; types++, place++) {
        if (*types == 'i') {
            status = sqlite3_bind_int64(statement, place, va_arg(arguments, int64_t));
        } else if (*types == 'd') {
            const double number = va_arg(arguments, double);
            status = number != 0 ? sqlite3_bind_double(statement, place, number) : SQLITE_OK;
        } else {
            const char *text = va_arg(arguments, const char *);
            status = text && *text ? sqlite3_bind_text(statement, place, text, -1, SQLITE_STATIC) : SQLITE_OK;
        }
    }
    return status;
}

// SQLite's own text of a real has 15 digits, which can move a time into another millisecond.
static const char *cell_text(sqlite3_stmt *statement, int column, Pool *pool, Error *error) {
    if (sqlite3_column_type(statement, column) == SQLITE_FLOAT) {
        return pool_format(pool, error, "%.17g", sqlite3_column_double(statement, column));
    }
    const char *text = (const char *)sqlite3_column_text(statement, column);
    return pool_text(pool, text, (size_t)sqlite3_column_bytes(statement, column), error);
}

static bool keep_row(sqlite3_stmt *statement, Rows *rows, Error *error) {
    rows->columns = (size_t)sqlite3_column_count(statement);
    if (!POOL_RESERVE(rows->pool, rows->cells, rows->capacity, (rows->count + 1) * rows->columns, error)) {
        return false;
    }
    const char **cells = rows->cells + rows->count++ * rows->columns;
    for (int column = 0; column < (int)rows->columns; column++) {
        const bool is_null = sqlite3_column_type(statement, column) == SQLITE_NULL;
        cells[column] = is_null ? NULL : cell_text(statement, column, rows->pool, error);
        if (!is_null && !cells[column]) {
            return false;
        }
    }
    return true;
}

bool database_run(Database *database, Rows *rows, Error *error, const char *sql, const char *types, ...) {
    pthread_mutex_lock(&database->lock);
    sqlite3_stmt *statement = NULL;
    va_list arguments;
    va_start(arguments, types);
    bool ok = check(database, sqlite3_prepare_v2(database->connection, sql, -1, &statement, NULL), error) &&
              check(database, bind_all(statement, types, arguments), error);
    va_end(arguments);
    for (int status = SQLITE_ROW; ok && status == SQLITE_ROW;) {
        status = sqlite3_step(statement);
        ok =
            status == SQLITE_ROW ? !rows || keep_row(statement, rows, error) : check(database, status, error);
    }
    sqlite3_finalize(statement);
    pthread_mutex_unlock(&database->lock);
    return ok;
}

bool database_begin(Database *database, Error *error) {
    pthread_mutex_lock(&database->lock);
    return execute(database, "BEGIN IMMEDIATE", error);
}

bool database_end(Database *database, bool ok, Error *error) {
    ok = ok && execute(database, "COMMIT", error);
    if (!ok) {
        sqlite3_exec(database->connection, "ROLLBACK", NULL, NULL, NULL);
    }
    pthread_mutex_unlock(&database->lock);
    return ok;
}

bool database_claim_room(Database *database, Error *error) {
    Pool pool = {0};
    Rows count = {.pool = &pool}, size = {.pool = &pool};
    const bool ok = database_run(database, &count, error, "PRAGMA page_count", "") &&
                    database_run(database, &size, error, "PRAGMA page_size", "");
    sqlite3_int64 bytes = ok ? cell_integer(count.cells[0]) * cell_integer(size.cells[0]) + GROWTH_MARGIN : 0;
    pool_clear(&pool);
    return ok &&
           (sqlite3_file_control(database->connection, "main", SQLITE_FCNTL_SIZE_HINT, &bytes) == SQLITE_OK ||
            FAIL(error, ERROR_STORAGE_FULL, "the store's index has no room to grow"));
}

bool database_made_room(Database *database, const Error *failure) {
    pthread_mutex_lock(&database->lock);
    const bool made = failure->code == ERROR_STORAGE_FULL &&
                      sqlite3_wal_checkpoint_v2(database->connection, "main", SQLITE_CHECKPOINT_RESTART, NULL,
                                                NULL) == SQLITE_OK;
    pthread_mutex_unlock(&database->lock);
    return made;
}

double cell_real(const char *cell) {
    return cell ? strtod(cell, NULL) : 0;
}

int64_t cell_integer(const char *cell) {
    return cell ? strtoll(cell, NULL, 10) : 0;
}

static bool migrate(Database *database, Pool *pool, Error *error) {
    Rows rows = {.pool = pool};
    if (!database_run(database, &rows, error, "PRAGMA user_version", "")) {
        return false;
    }
    size_t format = (size_t)cell_integer(rows.cells[0]);
    if (format > COUNT_OF(MIGRATIONS)) {
        return FAIL(error, ERROR_UNSUPPORTED,
                    "it has format %zu, from a newer facetd; this one reads up to %zu", format,
                    COUNT_OF(MIGRATIONS));
    }
    bool ok = execute(
        database, "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA secure_delete = FAST", error);
    for (; ok && format < COUNT_OF(MIGRATIONS); format++) {
        const char *script = pool_format(pool, error, "BEGIN; %s PRAGMA user_version = %zu; COMMIT",
                                         MIGRATIONS[format], format + 1);
        ok = script && execute(database, script, error);
    }
    return ok;
}

// As far as the disk allows: one that is full already must not keep the daemon from starting.
static void allocate_log_room(const char *path, int flags) {
    const int file = open(path, O_WRONLY | O_CLOEXEC | flags, 0600);
    if (file >= 0) {
        posix_fallocate(file, 0, LOG_ROOM);
        close(file);
    }
}

static void take_room(Database *database) {
    const char *path = sqlite3_db_filename(database->connection, "main");
    if (path && *path) {
        snprintf(database->room_path, sizeof database->room_path, "%s-room", path);
        unlink(database->room_path);
        allocate_log_room(sqlite3_filename_wal(path), 0);
        sqlite3_file_control(database->connection, "main", SQLITE_FCNTL_CHUNK_SIZE, &(int){GROWTH_STEP});
    }
}

Database *database_open(const char *path, Error *error) {
    Database *database = calloc(1, sizeof *database);
    if (!database) {
        error_set(error, ERROR_BUSY, "out of host memory");
        return NULL;
    }
    database->lock = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
    Pool pool = {0};
    // The exclusive lock lasts until the process ends, and keeps a second daemon out of the directory.
    const int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX;
    const bool ok =
        check(database, sqlite3_open_v2(path, &database->connection, flags, NULL), error) &&
        execute(database,
                "PRAGMA locking_mode = EXCLUSIVE; PRAGMA temp_store = MEMORY; BEGIN EXCLUSIVE; COMMIT",
                error) &&
        migrate(database, &pool, error);
    pool_clear(&pool);
    if (!ok) {
        error_wrap(error, "%s", path);
        database_close(database);
        return NULL;
    }
    take_room(database);
    return database;
}

void database_close(Database *database) {
    if (database) {
        sqlite3_close(database->connection);
        if (database->room_path[0]) {
            allocate_log_room(database->room_path, O_CREAT);
        }
        free(database);
    }
}
