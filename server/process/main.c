// The command line.
#include <stdlib.h>
#include <unistd.h>

#include "server/base/log.h"
#include "server/fleet/import.h"
#include "server/process/check_store.h"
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
    "  facetd check-store [--restore | --purge] [--SETTING VALUE]...\n"
    "                                                list, restore or delete the files that were set aside\n"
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
    const char *option; // NULL, or a flag without a value that must follow the name
} Command;

static const Command SERVE = {"", daemon_run, true, NULL};
static const Command COMMANDS[] = {
    {"devices", print_devices, false, NULL},
    {"selftest", selftest_run, true, NULL},
    {"hashes", selftest_print_hashes, true, NULL},
    {"import-state", fleet_import, true, NULL},
    {"check-store", check_store_restore, true, "--restore"},
    {"check-store", check_store_purge, true, "--purge"},
    {"check-store", check_store_list, true, NULL},
    {"check-config", print_settings, true, NULL},
    {"default-config", print_defaults, false, NULL},
    {"openapi", print_openapi, false, NULL},
    {"--help", print_help, false, NULL},
    {"-h", print_help, false, NULL},
    {"--version", print_version, false, NULL},
};

static void take_argument(int *count, char **arguments, int index) {
    memmove(&arguments[index], &arguments[index + 1], (size_t)(--*count - index) * sizeof *arguments);
}

// The place of a word that is not a flag's value, from `index` on; or `count`.
static int find_word(const char *word, int index, int count, char **arguments) {
    while (index < count && strcmp(arguments[index], word) != 0) {
        index += strncmp(arguments[index], "--", 2) == 0 && !strchr(arguments[index], '=') ? 2 : 1;
    }
    return index < count ? index : count;
}

// Takes the command out of the arguments: it may stand before the flags or after them.
static const Command *take_command(int *count, char **arguments) {
    const Command *first = &SERVE;
    int name_at = *count, option_at = 0;
    for (const Command *command = COMMANDS; command < COMMANDS + COUNT_OF(COMMANDS); command++) {
        const int name = find_word(command->name, 0, *count, arguments);
        const int option = command->option ? find_word(command->option, name + 1, *count, arguments) : 0;
        if (name < name_at && option < *count) {
            first = command, name_at = name, option_at = option;
        }
    }
    if (first->option) {
        take_argument(count, arguments, option_at);
    }
    if (first != &SERVE) {
        take_argument(count, arguments, name_at);
    }
    return first;
}

int main(int argc, char **argv) {
    // Otherwise CUDA loads a kernel at its first use, and may wait for every running kernel to do so.
    setenv("CUDA_MODULE_LOADING", "EAGER", false);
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
