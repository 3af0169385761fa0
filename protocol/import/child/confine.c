#include "protocol/import/child/confine.h"

#include <errno.h>
#include <seccomp.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/resource.h>

static const int ALLOWED[] = {
    SCMP_SYS(write),        SCMP_SYS(writev),         SCMP_SYS(brk),         SCMP_SYS(mmap),
    SCMP_SYS(munmap),       SCMP_SYS(mremap),         SCMP_SYS(mprotect),    SCMP_SYS(madvise),
    SCMP_SYS(futex),        SCMP_SYS(clock_gettime),  SCMP_SYS(getrandom),   SCMP_SYS(rt_sigaction),
    SCMP_SYS(rt_sigreturn), SCMP_SYS(rt_sigprocmask), SCMP_SYS(sigaltstack), SCMP_SYS(exit_group),
};

// A limit that is lower already stays.
static bool lower_limit(int resource, rlim_t most) {
    struct rlimit limit;
    return getrlimit(resource, &limit) == 0 &&
           (limit.rlim_max <= most || setrlimit(resource, &(struct rlimit){most, most}) == 0);
}

// When the machine runs short, the kernel should end this process and not the daemon.
static void volunteer_for_oom_killer(void) {
    FILE *score = fopen("/proc/self/oom_score_adj", "w");
    if (score) {
        fputs("1000", score);
        fclose(score);
    }
}

static bool limit_memory(rlim_t bytes) {
#ifdef WITH_SANITIZER
    return bytes > 0; // a sanitizer has reserved terabytes already
#else
    return lower_limit(RLIMIT_AS, bytes);
#endif
}

// Other calls fail and do not kill, so that a library which probes for a file goes on without it.
static bool filter_calls(void) {
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ERRNO(EPERM));
    bool ok = filter != NULL;
    for (size_t index = 0; ok && index < COUNT_OF(ALLOWED); index++) {
        ok = seccomp_rule_add(filter, SCMP_ACT_ALLOW, ALLOWED[index], 0) == 0;
    }
    ok = ok && seccomp_load(filter) == 0;
    seccomp_release(filter);
    return ok;
}

// The daemon keeps the time. The limit here is for a child that has outlived it.
bool confine(const Limits *limits) {
    volunteer_for_oom_killer();
    return prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && prctl(PR_SET_DUMPABLE, 0) == 0 &&
           lower_limit(RLIMIT_CPU, limits->import_timeout + 1) && limit_memory(limits->import_memory) &&
           filter_calls();
}
