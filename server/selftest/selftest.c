#include "server/selftest/selftest.h"

#include <errno.h>
#include <ftw.h>
#include <stdlib.h>

#include "kernels/device/kernel.h"
#include "server/base/digest.h"
#include "server/request/request.h"
#include "server/router/dispatch.h"
#include "server/selftest/case.h"

REGISTRY(kernels, Kernel);

enum { TESTED, REFERENCE, SIDES };

typedef struct Side {
    Settings settings;
    DeviceOptions options;
    Service *service;
} Side;

typedef struct Selftest {
    Pool pool;
    Side sides[SIDES];
    int side_count;        // with the tested side alone, replies are hashed instead of compared
    atomic_bool *launched; // by kernel, on the tested side
    char directory[PATH_MAX - 64];
} Selftest;

static void note_launch(void *context, Stream *stream, const char *operation) {
    (void)stream;
    const Selftest *selftest = context;
    for (const Kernel *const *kernel = kernels_begin; kernel < kernels_end; kernel++) {
        if ((*kernel)->name == operation) {
            selftest->launched[kernel - kernels_begin] = true;
        }
    }
}

static bool ask(Service *service, const SelftestRequest *asked, Bytes body, Request *request, Bytes *reply,
                Error *error) {
    request_init(request, service);
    request->body = body;
    if (!request_route(request, asked->method ? asked->method : "POST", asked->target, error)) {
        return false;
    }
    request_await(request);
    if (request->task.error.code) {
        *error = request->task.error;
        return FAIL_WITHIN(error, "%s", device_info(service->devices.devices[0])->name);
    }
    // Records hold the time of day, and no work of a kernel.
    const bool is_record = !request->route->form || strcmp(request->route->method, "PUT") == 0;
    *reply = (Bytes){0};
    return is_record || output_join(&request->reply.body, reply, error);
}

static bool compare(const Bytes replies[SIDES], Error *error) {
    const Bytes a = replies[TESTED], b = replies[REFERENCE];
    size_t same = 0;
    while (same < a.size && same < b.size && a.data[same] == b.data[same]) {
        same++;
    }
    return (same == a.size && same == b.size) ||
           FAIL(error, ERROR_INTERNAL, "replies of %zu and %zu bytes differ from byte %zu", a.size, b.size,
                same);
}

static void print_hash(const char *case_name, const SelftestRequest *asked, Bytes reply) {
    if (reply.size > 0 && !asked->unpinned) {
        printf("%.16s %s: %.72s\n", digest_of(&reply, 1).text, case_name, asked->target);
    }
}

static bool run_request(Selftest *selftest, const char *case_name, const SelftestRequest *asked,
                        Error *error) {
    Pool pool = {0};
    Output written = {.pool = &pool};
    output_text(&written, asked->text ? asked->text : "");
    if (asked->write_body) {
        asked->write_body(&written);
    }
    Request requests[SIDES] = {0};
    Bytes body, replies[SIDES] = {0};
    bool ok = output_join(&written, &body, error);
    for (int side = 0; ok && side < selftest->side_count; side++) {
        ok = ask(selftest->sides[side].service, asked, body, &requests[side], &replies[side], error);
    }
    if (ok && selftest->side_count == 1) {
        print_hash(case_name, asked, replies[TESTED]);
    }
    ok = (ok && (selftest->side_count == 1 || compare(replies, error))) ||
         FAIL_WITHIN(error, "%.200s", asked->target);
    for (int side = 0; side < SIDES; side++) {
        request_clear(&requests[side]);
    }
    pool_clear(&pool);
    return ok;
}

// Each case has fresh services, so that it does not depend on the ones before it.
static bool run_case(Selftest *selftest, const SelftestCase *selftest_case, size_t number, Error *error) {
    bool ok = true;
    for (int index = 0; index < selftest->side_count; index++) {
        Side *side = &selftest->sides[index];
        snprintf(side->settings.state_dir, sizeof side->settings.state_dir, "%s/%zu-%d", selftest->directory,
                 number, index);
        side->service =
            ok ? service_open(&(ServiceOptions){&side->settings, .device_options = side->options}, error)
               : NULL;
        ok = side->service != NULL;
    }
    if (ok && number == 0 && selftest->side_count == SIDES) {
        printf("Comparing %s with %s, without AVX2.\n",
               device_info(selftest->sides[TESTED].service->devices.devices[0])->name,
               device_info(selftest->sides[REFERENCE].service->devices.devices[0])->name);
    }
    for (const SelftestRequest *asked = selftest_case->requests; ok && asked->target; asked++) {
        ok = run_request(selftest, selftest_case->name, asked, error);
    }
    for (int index = 0; index < SIDES; index++) {
        Service *service = selftest->sides[index].service;
        if (service && service_drain(service, 0)) {
            service_close(service);
        }
    }
    return ok;
}

static size_t report_unlaunched(const Selftest *selftest) {
    size_t count = 0;
    for (const Kernel *const *kernel = kernels_begin; kernel < kernels_end; kernel++) {
        if (!selftest->launched[kernel - kernels_begin]) {
            printf("FAILED  no case launched the kernel %s\n", (*kernel)->name);
            count++;
        }
    }
    return count;
}

static bool compare_all(Selftest *selftest, Error *error) {
    size_t failures = 0;
    for (const SelftestCase *const *selftest_case = selftests_begin; selftest_case < selftests_end;
         selftest_case++) {
        const bool ok = run_case(selftest, *selftest_case, (size_t)(selftest_case - selftests_begin), error);
        printf("%s  %s%s%s\n", ok ? "ok    " : "FAILED", (*selftest_case)->name, ok ? "" : ": ",
               ok ? "" : error->detail);
        fflush(stdout);
        failures += !ok;
    }
    failures += report_unlaunched(selftest);
    if (failures == 0) {
        printf("All %td kernels ran, and gave the same bytes on both.\n", kernels_end - kernels_begin);
    }
    return failures == 0 || FAIL(error, ERROR_INTERNAL, "the self-test had %zu failures", failures);
}

static bool hash_all(Selftest *selftest, Error *error) {
    bool ok = true;
    for (ptrdiff_t number = 0; ok && number < selftests_end - selftests_begin; number++) {
        ok = run_case(selftest, selftests_begin[number], (size_t)number, error);
    }
    return ok;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place) {
    (void)status, (void)type, (void)place;
    return remove(path);
}

static bool run(const Settings *settings, int side_count, Error *error) {
    static Selftest selftest;
    selftest.side_count = side_count;
    selftest.sides[TESTED] =
        (Side){*settings, .options = {.observer = note_launch, .observer_context = &selftest}};
    selftest.sides[REFERENCE] = (Side){*settings, .options = {.baseline = true}};
    snprintf(selftest.sides[REFERENCE].settings.device, sizeof(SettingText), "cpu");
    selftest.sides[REFERENCE].settings.cpu_threads = 1;

    snprintf(selftest.directory, sizeof selftest.directory, "%s/facetd-selftest-XXXXXX",
             getenv("TMPDIR") ? getenv("TMPDIR") : P_tmpdir);
    if (!mkdtemp(selftest.directory)) {
        return FAIL(error, ERROR_INTERNAL, "cannot make %.300s: %s", selftest.directory, strerror(errno));
    }
    selftest.launched =
        pool_zeroed(&selftest.pool, (size_t)(kernels_end - kernels_begin), sizeof *selftest.launched, error);
    const bool ok = selftest.launched && (side_count == SIDES ? compare_all : hash_all)(&selftest, error);
    nftw(selftest.directory, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    pool_clear(&selftest.pool);
    return ok;
}

bool selftest_run(const Settings *settings, Error *error) {
    return run(settings, SIDES, error);
}

bool selftest_print_hashes(const Settings *settings, Error *error) {
    return run(settings, 1, error);
}
