#include "protocol/import/import.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "kernels/base/clock.h"
#include "kernels/base/stop.h"
#include "protocol/import/exchange.h"
#include "protocol/mesh/stored.h"

enum { STOP_INTERVAL_MS = 50, FEWEST_CHILDREN = 4 };

static atomic_long children;

Decoder *import_decode_here;

typedef struct Child {
    pid_t id;
    int replies; // the pipe from it
    double deadline;
    Error *error;
    bool late, silent; // why a reply stopped short
} Child;

// Leaves `error` alone if there is none.
static const char *find_program(const char *name, Pool *pool, Error *error) {
    static const char *const FOLDERS[] = {".", "..", "../libexec/facetd"};
    char own[PATH_MAX];
    const ssize_t length = readlink("/proc/self/exe", own, sizeof own);
    const char *slash = length > 0 ? memrchr(own, '/', length) : NULL;
    for (size_t index = 0; slash && index < COUNT_OF(FOLDERS); index++) {
        const char *path =
            pool_format(pool, error, "%.*s/%s/%s", (int)(slash - own), own, FOLDERS[index], name);
        if (!path || access(path, X_OK) == 0) {
            return path;
        }
    }
    return NULL;
}

const char *import_find_program(Pool *pool, Error *error) {
    error_set(error, ERROR_INTERNAL, "facetd-import is not installed beside facetd or in ../libexec/facetd");
    return find_program("facetd-import", pool, error);
}

const char *import_find_step_program(Pool *pool, Error *error) {
    error_set(error, ERROR_UNSUPPORTED,
              "this server cannot read STEP; install the package facetd-step on it, or run `make step-setup` "
              "before building it, or send the model as STL, 3MF or glTF");
    return find_program("facetd-import-step", pool, error);
}

const char *import_find_dicom_program(Pool *pool, Error *error) {
    error_set(
        error, ERROR_UNSUPPORTED,
        "this server cannot read compressed DICOM: facetd-import-dicom is not installed beside facetd or in "
        "../libexec/facetd");
    return find_program("facetd-import-dicom", pool, error);
}

static bool cannot_start(int number, Error *error) {
    const bool passing = number == EAGAIN || number == ENOMEM || number == EMFILE || number == ENFILE;
    return FAIL(error, passing ? ERROR_BUSY : ERROR_INTERNAL, "facetd-import cannot be started: %s",
                strerrordesc_np(number));
}

// The child gets no environment and no other open file. It ignores the signals that ask a whole service to
// stop, so that it can finish while the daemon drains.
static int spawn(const char *program, int input, int output, pid_t *id) {
    posix_spawn_file_actions_t files;
    posix_spawnattr_t attributes;
    sigset_t blocked;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGINT);
    sigaddset(&blocked, SIGTERM);
    sigaddset(&blocked, SIGHUP);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &blocked);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    posix_spawn_file_actions_init(&files);
    const bool arranged =
        posix_spawn_file_actions_adddup2(&files, input, STDIN_FILENO) == 0 &&
        posix_spawn_file_actions_adddup2(&files, output, STDOUT_FILENO) == 0 &&
        posix_spawn_file_actions_addopen(&files, STDERR_FILENO, "/dev/null", O_WRONLY, 0) == 0 &&
        posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO + 1) == 0;
    const int fault = arranged ? posix_spawn(id, program, &files, &attributes,
                                             (char *[]){(char *)program, NULL}, (char *[]){NULL})
                               : ENOMEM;
    posix_spawn_file_actions_destroy(&files);
    posix_spawnattr_destroy(&attributes);
    return fault;
}

static bool start(const char *program, int input, Child *child, Error *error) {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0) {
        return cannot_start(errno, error);
    }
    const int fault = spawn(program, input, ends[1], &child->id);
    close(ends[1]);
    child->replies = ends[0];
    if (fault) {
        close(ends[0]);
    }
    return !fault || cannot_start(fault, error);
}

static bool start_on(const Decoding *decoding, Pool *scratch, Child *child, Error *error) {
    const char *program = decoding->program ? decoding->program : import_find_program(scratch, error);
    if (!program) {
        return false;
    }
    const int input = memfd_create("facetd-upload", MFD_CLOEXEC);
    if (input < 0) {
        return cannot_start(errno, error);
    }
    Output request = {.pool = scratch};
    ImportRequest header = {.limits = *decoding->limits};
    snprintf(header.decoder, sizeof header.decoder, "%s", decoding->decoder);
    output_write(&request, &header, sizeof header);
    exchange_write_arrays(&decoding->input, &request);
    const bool ok = pool_charge(scratch, request.size, error) && output_ok(&request, error) &&
                    output_save(&request, input, error) && start(program, input, child, error);
    close(input);
    return ok;
}

static bool receive(Child *child, void *target, size_t size) {
    for (size_t got = 0; got < size;) {
        const double left = child->deadline - clock_now();
        child->late = left <= 0;
        if (child->late || !stop_check(child->error)) {
            return false;
        }
        if (poll(&(struct pollfd){child->replies, POLLIN, 0}, 1, STOP_INTERVAL_MS) <= 0) {
            continue;
        }
        const ssize_t more = read(child->replies, (char *)target + got, size - got);
        child->silent = more == 0 || (more < 0 && errno != EINTR);
        if (child->silent) {
            return false;
        }
        got += more > 0 ? more : 0;
    }
    return true;
}

static bool receive_refusal(Child *child, ImportReply reply, Error *error) {
    char detail[ERROR_DETAIL_SIZE] = "";
    const bool blames_file = reply.code == ERROR_INVALID || reply.code == ERROR_UNSUPPORTED ||
                             reply.code == ERROR_TOO_LARGE || reply.code == ERROR_WORK_LIMIT ||
                             reply.code == ERROR_MEMORY_LIMIT;
    return receive(child, detail, min_u64(reply.size, sizeof detail - 1)) &&
           FAIL(error, blames_file ? (ErrorCode)reply.code : ERROR_UNREADABLE, "%s", detail);
}

// Leaves `error` alone if the child is late or silent.
static bool receive_arrays(Child *child, const Decoding *decoding, ArrayList *output, Error *error) {
    ImportReply reply;
    if (!receive(child, &reply, sizeof reply)) {
        return false;
    }
    if (reply.code != ERROR_NONE) {
        return receive_refusal(child, reply, error);
    }
    if (reply.size > decoding->limits->import_memory) {
        return exchange_refuse(error);
    }
    uint8_t *arrays = pool_alloc(decoding->pool, reply.size, 1, error);
    return arrays && receive(child, arrays, reply.size) &&
           exchange_read_arrays(bytes_of(arrays, reply.size), decoding->pool, output, error);
}

// Returns the status. A child that has closed its output by ending keeps its own.
static int end_child(const Child *child) {
    int status = 0;
    kill(child->id, SIGKILL);
    while (waitpid(child->id, &status, 0) < 0 && errno == EINTR) {
    }
    close(child->replies);
    return status;
}

static bool explain_end(const Child *child, int status, const Limits *limits, Error *error) {

    if (child->late) {
        return FAIL(error, ERROR_WORK_LIMIT,
                    "reading the file takes more than %" PRIu64 " s (import-timeout)",
                    limits->import_timeout);
    }
    if (WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL) {
        return FAIL(error, ERROR_MEMORY_LIMIT,
                    "the importer was killed, most likely for the memory that it took");
    }
    if (WIFEXITED(status) && WEXITSTATUS(status) == IMPORT_CANNOT_START) {
        return FAIL(error, ERROR_INTERNAL, "facetd-import cannot load its libraries or confine itself");
    }
    return FAIL(error, ERROR_UNREADABLE, "the importer crashed on this file, which is probably damaged");
}

// Each child may take import-memory, so no more run at once than the cores can serve.
static bool await_turn(Error *error) {
    const long most = max_i32(FEWEST_CHILDREN, (int32_t)sysconf(_SC_NPROCESSORS_ONLN));
    while (++children > most) {
        children--;
        if (!stop_check(error)) {
            return false;
        }
        poll(NULL, 0, STOP_INTERVAL_MS);
    }
    return true;
}

bool import_decode(const Decoding *decoding, ArrayList *output, Error *error) {
    if (import_decode_here) {
        return import_decode_here(decoding, output, error);
    }
    if (!await_turn(error)) {
        return false;
    }
    const Limits *limits = decoding->limits;
    Pool scratch = {.heap = decoding->pool->heap};
    Child child = {.deadline = clock_now() + (double)limits->import_timeout, .error = error};
    bool ok = start_on(decoding, &scratch, &child, error);
    if (ok) {
        ok = receive_arrays(&child, decoding, output, error);
        const int status = end_child(&child);
        if (child.late || child.silent) {
            explain_end(&child, status, limits, error);
        }
    }
    pool_clear(&scratch);
    children--;
    return ok;
}

bool import_mesh(const char *program, Bytes upload, ModelChoice choice, const Limits *limits, Pool *pool,
                 Asset *asset, Error *error) {
    Array input[] = {array_of_bytes(upload), array_of_bytes(bytes_of(&choice, sizeof choice))};
    const Decoding decoding = {"model", {.items = input, .count = COUNT_OF(input)}, limits, pool, program};
    ArrayList output = {0};
    return import_decode(&decoding, &output, error) && (output.count == 1 || exchange_refuse(error)) &&
           stored_mesh_read(bytes_of_array(output.items), pool, asset, error) &&
           ((asset->mesh.vertex_count > 0 && asset->mesh.triangle_count <= limits->max_triangles) ||
            exchange_refuse(error));
}
