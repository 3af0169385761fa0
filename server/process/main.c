// The command line.
#include <stdlib.h>
#include <unistd.h>

#include "server/base/log.h"
#include "server/fleet/import.h"
#include "server/process/daemon.h"
#include "server/routes/openapi.h"
#include "server/routes/table.h"
#include "server/selftest/selftest.h"
#include "server/service/devices.h"

enum { EXIT_USAGE = 2 };

static const char USAGE[] =
    "facetd: a geometry server\n"
    "\n"
    "  facetd [--config FILE] [--SETTING VALUE]...   serve\n"
    "  facetd devices                                list the GPUs and the CPU\n"
    "  facetd selftest [--SETTING VALUE]...          compare every kernel between the GPU and the CPU\n"
    "  facetd hashes [--SETTING VALUE]...            print a hash of each answer of the self-test\n"
    "  facetd check-config [--SETTING VALUE]...      check the settings and print them\n"
    "  facetd import-state [--SETTING VALUE]...      copy what state-dir holds into a fleet\n"
    "  facetd default-config                         print a commented config file\n"
    "  facetd openapi                                print the API's reference\n"
    "  facetd --help | --version\n"
    "\n"
    "Each setting below is a key of the config file, a FACETD_* variable and a flag; the flag wins.\n";

static bool print_defaults(const Settings *settings, Error *error) {
    (void)settings, (void)error;
    static Settings defaults;
    settings_default(&defaults);
    puts("# facetd's settings, each at its default. To change one, take the # off its line.");
    settings_print(&defaults, true, stdout);
    return true;
}

static bool print_help(const Settings *settings, Error *error) {
    puts(USAGE);
    return print_defaults(settings, error);
}

static bool print_version(const Settings *settings, Error *error) {
    (void)settings, (void)error;
    puts("facetd " FACETD_VERSION);
    return true;
}

static bool print_devices(const Settings *settings, Error *error) {
    (void)settings;
    return devices_print(stdout, error);
}

static bool print_settings(const Settings *settings, Error *error) {
    settings_print(settings, false, stdout);
    return daemon_check(settings, error);
}

static bool print_openapi(const Settings *settings, Error *error) {
    (void)settings;
    Pool pool = {0};
    Output output = {.pool = &pool};
    Router router;
    bool ok = router_build(&router, &pool, error) && openapi_write(&router, &output, error);
    output_text(&output, "\n");
    ok = ok && output_save(&output, STDOUT_FILENO, error);
    pool_clear(&pool);
    return ok;
}

typedef struct Command {
    const char *name;
    bool (*run)(const Settings *settings, Error *error);
    bool has_settings;
} Command;

static const Command SERVE = {"", daemon_run, true};
static const Command COMMANDS[] = {
    {"devices", print_devices, false},
    {"selftest", selftest_run, true},
    {"hashes", selftest_print_hashes, true},
    {"import-state", fleet_import, true},
    {"check-config", print_settings, true},
    {"default-config", print_defaults, false},
    {"openapi", print_openapi, false},
    {"--help", print_help, false},
    {"-h", print_help, false},
    {"--version", print_version, false},
};

// Takes the command out of the arguments: it may stand before the flags or after them.
static const Command *take_command(int *count, char **arguments) {
    for (int index = 0; index < *count;
         index += strncmp(arguments[index], "--", 2) == 0 && !strchr(arguments[index], '=') ? 2 : 1) {
        for (const Command *command = COMMANDS; command < COMMANDS + COUNT_OF(COMMANDS); command++) {
            if (strcmp(arguments[index], command->name) == 0) {
                memmove(&arguments[index], &arguments[index + 1],
                        (size_t)(--*count - index) * sizeof *arguments);
                return command;
            }
        }
    }
    return &SERVE;
}

int main(int argc, char **argv) {
    int count = argc - 1;
    const Command *command = take_command(&count, argv + 1);
    static Settings settings;
    Error error;
    if (command->has_settings && !settings_load(&settings, count, argv + 1, &error)) {
        fprintf(stderr, "facetd: %s\n", error.detail);
        return EXIT_USAGE;
    }
    log_start(command == &SERVE ? (LogLevel)settings.log_level : LOG_LEVEL_WARNING);
    if (!command->run(&settings, &error)) {
        log_line(LOG_LEVEL_ERROR, "%s", error.detail);
        return EXIT_FAILURE;
    }
    return EXIT_SUCCESS;
}
