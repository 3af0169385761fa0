#include "server/settings/settings.h"

#include <ctype.h>
#include <ini.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "kernels/device/device.h"
#include "kernels/maths/maths.h"
#include "protocol/text/words.h"
#include "server/base/text_file.h"

enum { HELP_WIDTH = 100 };

typedef struct Unit {
    const char *suffixes; // the first is the one that we write
    uint64_t factor;
} Unit;

// Largest first.
static const Unit BYTE_UNITS[] = {
    {"T,TB,TiB", 1ULL << 40}, {"G,GB,GiB", 1 << 30}, {"M,MB,MiB", 1 << 20}, {"K,KB,KiB", 1 << 10}, {",B", 1}};
static const Unit TIME_UNITS[] = {{"d", 86400}, {"h", 3600}, {"m,min", 60}, {"s", 1}};
static const Unit NO_UNITS[] = {{"", 1}};

static const Unit *units_of(const Setting *setting) {
    return setting->type == SETTING_BYTES     ? BYTE_UNITS
           : setting->type == SETTING_SECONDS ? TIME_UNITS
                                              : NO_UNITS;
}

uint64_t setting_number(const Settings *settings, const Setting *setting) {
    return *(const uint64_t *)((const char *)settings + setting->offset);
}

static bool read_amount(const Setting *setting, const char *text, uint64_t *amount, Error *error) {
    char *suffix;
    const double number = strtod(text, &suffix);
    const bool has_number = suffix != text;
    suffix += strspn(suffix, " ");
    const Unit *unit = units_of(setting);
    while (unit->factor > 1 && !words_listed(unit->suffixes, suffix)) {
        unit++;
    }
    const double value = number * (double)unit->factor;
    const uint64_t highest = setting->highest ? setting->highest : 1ULL << 60;
    if (!has_number || (*suffix && !words_listed(unit->suffixes, suffix)) || value != floor(value)) {
        return FAIL(error, ERROR_INVALID, "%s must be a whole number%s, not \"%s\"", setting->name,
                    setting->type == SETTING_BYTES     ? " of bytes, or have K, M, G or T"
                    : setting->type == SETTING_SECONDS ? " of seconds, or have m, h or d"
                                                       : "",
                    text);
    }
    if (value < (double)setting->lowest || value > (double)highest) {
        return FAIL(error, ERROR_INVALID, "%s must be from %" PRIu64 " to %" PRIu64 ", not %s", setting->name,
                    setting->lowest, highest, text);
    }
    *amount = (uint64_t)value;
    return true;
}

// Names match in any letter case, and with '_' for '-'.
static const Setting *find_setting(const char *name, size_t length) {
    for (const Setting *setting = SETTINGS; setting->name; setting++) {
        size_t at = 0;
        while (at < length &&
               setting->name[at] == (name[at] == '_' ? '-' : tolower((unsigned char)name[at]))) {
            at++;
        }
        if (at == length && setting->name[at] == '\0') {
            return setting;
        }
    }
    return NULL;
}

static bool apply(Settings *settings, const char *name, size_t length, const char *text, Error *error) {
    const Setting *setting = find_setting(name, length);
    if (!setting) {
        return FAIL(error, ERROR_UNKNOWN, "there is no setting \"%.*s\"; facetd --help lists them",
                    (int)length, name);
    }
    void *target = (char *)settings + setting->offset;
    if (strlen(text) >= sizeof(SettingText)) {
        return FAIL(error, ERROR_INVALID, "%s is too long; it may have %zu bytes", setting->name,
                    sizeof(SettingText) - 1);
    }
    if (setting->type == SETTING_TEXT) {
        memcpy(target, text, strlen(text) + 1);
        return true;
    }
    if (setting->type != SETTING_CHOICE) {
        return read_amount(setting, text, target, error);
    }
    const int choice = words_find(setting->choices, text, strlen(text));
    *(uint64_t *)target = (uint64_t)choice;
    return choice >= 0 || FAIL(error, ERROR_INVALID, "%s cannot be \"%s\"; it takes %s", setting->name, text,
                               words_of(setting->choices).text);
}

typedef struct FileReading {
    Settings *settings;
    Error *error;
} FileReading;

static int apply_pair(void *context, const char *section, const char *name, const char *value) {
    (void)section;
    const FileReading *reading = context;
    const size_t length = strlen(value);
    const bool quoted = length >= 2 && value[0] == '"' && value[length - 1] == '"';
    if (!quoted && value[0] == '"') {
        return FAIL(reading->error, ERROR_INVALID,
                    "the quotes must close at the end of the value; a # after a space starts a comment even "
                    "within them");
    }
    if (!quoted && strstr(value, "\xC2\xA0")) {
        return FAIL(reading->error, ERROR_INVALID,
                    "the value has a no-break space; type a plain one, or put the value in quotes");
    }
    char text[sizeof(SettingText) + 1]; // so that a value that is too long still is
    snprintf(text, sizeof text, "%.*s", (int)(length - 2 * quoted), value + quoted);
    return apply(reading->settings, name, strlen(name), text, reading->error);
}

static bool apply_line(void *settings, char *line, Error *error) {
    ini_allow_multiline = false;
    ini_inline_comment_prefixes = "#";
    ini_max_line = (int)strlen(line) + 3; // inih would take the rest of a longer line for a new one
    error_set(error, ERROR_INVALID, "expected name = value");
    return check_no_stray_cr(line, error) &&
           ini_parse_string(line, apply_pair, &(FileReading){settings, error}) == 0;
}

// Other FACETD_ variables are left alone: container platforms make their own, such as FACETD_PORT.
static bool apply_environment(Settings *settings, Error *error) {
    static const char PREFIX[] = "FACETD_";
    for (char **entry = environ; *entry; entry++) {
        if (strncmp(*entry, PREFIX, strlen(PREFIX)) != 0) {
            continue;
        }
        const char *name = *entry + strlen(PREFIX);
        const size_t length = strcspn(name, "=");
        if (name[length] && find_setting(name, length) &&
            !apply(settings, name, length, name + length + 1, error)) {
            return FAIL_WITHIN(error, "%s%.*s", PREFIX, (int)length, name);
        }
    }
    return true;
}

// A later flag replaces an earlier one, except that `--listen unix:PATH` goes beside another --listen.
static bool apply_listen_flag(Settings *settings, const char *value, bool repeated, Error *error) {
    const bool adds = repeated && (strstr(value, "unix:") || strstr(settings->listen, "unix:"));
    char text[sizeof(SettingText) + 2]; // so that a value that is too long still is
    snprintf(text, sizeof text, "%s%s%s", adds ? settings->listen : "", adds ? "," : "", value);
    return apply(settings, "listen", strlen("listen"), text, error);
}

// Finds --config, or else applies all the other flags.
static bool walk_flags(Settings *settings, int count, char **flags, const char **config, Error *error) {
    size_t listen_flags = 0;
    for (int index = 0; index < count; index++) {
        const char *flag = flags[index];
        if (strncmp(flag, "--", 2) != 0) {
            return FAIL(error, ERROR_INVALID, "\"%s\" is neither a command nor a flag; see facetd --help",
                        flag);
        }
        const char *name = flag + 2;
        const size_t length = strcspn(name, "=");
        if (!name[length] && index + 1 == count) {
            return FAIL(error, ERROR_INVALID, "%s needs a value; see facetd --help", flag);
        }
        const char *value = name[length] ? name + length + 1 : flags[++index];
        const bool is_config = length == strlen("config") && strncmp(name, "config", length) == 0;
        const bool is_listen = length == strlen("listen") && strncmp(name, "listen", length) == 0;
        if (config && is_config) {
            *config = value;
        } else if (!config && !is_config &&
                   !(is_listen ? apply_listen_flag(settings, value, listen_flags++ > 0, error)
                               : apply(settings, name, length, value, error))) {
            return false;
        }
    }
    return true;
}

bool settings_settle(Settings *settings, Error *error) {
    const DeviceInfo cpu = device_describe_cpu(0);
    settings->host_threads =
        settings->host_threads ? settings->host_threads : min_u32(max_u32(cpu.processors / 2, 2), 32);
    settings->http_threads =
        settings->http_threads ? settings->http_threads : min_u32(max_u32(cpu.processors / 2, 2), 16);
    settings->host_memory = settings->host_memory ? settings->host_memory : cpu.memory / 2;
    settings->segment_memory =
        settings->segment_memory ? settings->segment_memory : settings->host_memory / 4;
    if (settings->state_dir[0]) {
        return true;
    }
    const char *const places[][2] = {
        {"STATE_DIRECTORY", ""}, {"XDG_STATE_HOME", "/facetd"}, {"HOME", "/.local/state/facetd"}};
    for (size_t place = 0; place < COUNT_OF(places); place++) {
        const char *root = getenv(places[place][0]);
        if (root && *root) {
            snprintf(settings->state_dir, sizeof settings->state_dir, "%s%s", root, places[place][1]);
            return true;
        }
    }
    return FAIL(error, ERROR_INVALID, "there is no home directory, so state-dir must be set");
}

bool settings_load(Settings *settings, int flag_count, char **flags, Error *error) {
    settings_default(settings);
    const char *from_environment = getenv("FACETD_CONFIG");
    const char *config = from_environment ? from_environment : "";
    return walk_flags(settings, flag_count, flags, &config, error) &&
           (!*config || text_file_read("the config file", config, apply_line, settings, error)) &&
           apply_environment(settings, error) && walk_flags(settings, flag_count, flags, NULL, error) &&
           settings_settle(settings, error);
}

static void print_help(const char *help, FILE *out) {
    while (*help) {
        const char *end = strlen(help) > HELP_WIDTH ? memrchr(help, ' ', HELP_WIDTH) : help + strlen(help);
        fprintf(out, "# %.*s\n", (int)(end - help), help);
        help = end + (*end == ' ');
    }
}

static void print_value(const Settings *settings, const Setting *setting, FILE *out) {
    if (setting->type == SETTING_TEXT) {
        const char *text = (const char *)settings + setting->offset;
        fprintf(out, "%s%s\n", *text ? " " : "", text);
        return;
    }
    const uint64_t number = setting_number(settings, setting);
    if (setting->type == SETTING_CHOICE) {
        fprintf(out, " %s\n", setting->choices[number]);
        return;
    }
    const Unit *unit = units_of(setting);
    while (unit->factor > 1 && (number == 0 || number % unit->factor != 0)) {
        unit++;
    }
    fprintf(out, " %" PRIu64 "%.*s\n", number / unit->factor, (int)strcspn(unit->suffixes, ","),
            unit->suffixes);
}

void settings_print(const Settings *settings, bool commented, FILE *out) {
    for (const Setting *setting = SETTINGS; setting->name; setting++) {
        if (commented) {
            fputc('\n', out);
            print_help(setting->help, out);
        }
        fprintf(out, "%s%s =", commented ? "#" : "", setting->name);
        print_value(settings, setting, out);
    }
}
