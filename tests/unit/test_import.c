// The importer's child process. Shell scripts stand in for one that goes wrong.
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "protocol/import/child/confine.h"
#include "protocol/import/import.h"
#include "tests/unit/support/fixture.h"

static void remove_file(void *path) {
    unlink(path);
}

// It lasts as long as the test.
static const char *new_script(Fixture *fixture, const char *commands) {
    char *path = pool_format(&fixture->pool, &fixture->error, "%s/facetd-test-XXXXXX", P_tmpdir);
    ASSERT_OK(fixture, path);
    const int file = mkstemp(path);
    assert_true(file >= 0 && dprintf(file, "#!/bin/sh\n%s\n", commands) > 0);
    assert_true(fchmod(file, S_IRWXU) == 0 && close(file) == 0);
    ASSERT_OK(fixture, pool_defer(&fixture->pool, remove_file, path, &fixture->error));
    return path;
}

static void assert_outcome(Fixture *fixture, const char *commands, uint64_t timeout, ErrorCode code,
                           const char *words) {
    Limits limits = DEFAULT_LIMITS;
    limits.import_timeout = timeout;
    ASSERT_FAILS(fixture,
                 import_mesh(new_script(fixture, commands), bytes_of_text("{}"), (ModelChoice){0}, &limits,
                             &fixture->pool, &(Asset){0}, &fixture->error),
                 code, words);
    assert_true(waitpid(-1, NULL, WNOHANG) < 0 && errno == ECHILD);
}

#define ZEROS "\\0\\0\\0\\0\\0\\0\\0"

static void a_child_that_goes_wrong_fails_only_its_file(void **state) {
    assert_outcome(*state, "ulimit -c 0; kill -SEGV $$", 60, ERROR_UNREADABLE, "crashed");
    assert_outcome(*state, "kill -KILL $$", 60, ERROR_MEMORY_LIMIT, "memory");
    assert_outcome(*state, "exec sleep 100", 1, ERROR_WORK_LIMIT, "import-timeout");
    assert_outcome(*state, "exit 127", 60, ERROR_INTERNAL, "libraries");
}

static void its_answer_is_not_trusted(void **state) {
    assert_outcome(*state, "printf '\\0" ZEROS "the size'", 60, ERROR_UNREADABLE, "nonsense");
    assert_outcome(*state, "printf '\\0" ZEROS "\\4" ZEROS "mesh'", 60, ERROR_UNREADABLE, "nonsense");
    // A sound list, of one array of no bytes.
    assert_outcome(*state, "printf '\\0" ZEROS "\\60" ZEROS "\\2\\0\\0\\0\\1\\0\\0\\0'; head -c 40 /dev/zero",
                   60, ERROR_UNREADABLE, "damaged");
    assert_outcome(*state, "printf '\\21" ZEROS "\\2" ZEROS "no'", 60, ERROR_UNREADABLE, "no");
}

static void it_inherits_no_file_and_no_environment(void **state) {
    enum { OWN_FILE = 77 };
    assert_true(dup2(STDOUT_FILENO, OWN_FILE) == OWN_FILE && setenv("FACETD_TEST", "set", true) == 0);
    assert_outcome(*state, "test -e /proc/$$/fd/77 -o -n \"$FACETD_TEST\" || exit 127", 60, ERROR_INTERNAL,
                   "libraries");
    close(OWN_FILE);
}

static bool is_denied(long result) {
    return result < 0 && errno == EPERM;
}

static void a_confined_process_can_only_compute(void **state) {
    const char *own_file = new_script(*state, "");
    const pid_t child = fork();
    if (child == 0) {
        int pair[2];
        _exit(confine(&DEFAULT_LIMITS) && is_denied(open(own_file, O_RDONLY)) &&
                      is_denied(unlink(own_file)) && is_denied(socketpair(AF_UNIX, SOCK_STREAM, 0, pair)) &&
                      is_denied(execl(own_file, own_file, NULL)) && malloc(1 << 20)
                  ? 0
                  : 1);
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        UNIT_TEST(a_child_that_goes_wrong_fails_only_its_file),
        UNIT_TEST(its_answer_is_not_trusted),
        UNIT_TEST(it_inherits_no_file_and_no_environment),
        UNIT_TEST(a_confined_process_can_only_compute),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
