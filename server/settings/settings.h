// Every setting is a key of the config file, a FACETD_* variable and a flag, each overriding the one before.
#pragma once

#include <limits.h>
#include <stdio.h>

#include "kernels/base/error.h"
#include "kernels/base/limits.h"

typedef char SettingText[PATH_MAX];

typedef enum LoggedRequests { LOG_ALL_REQUESTS, LOG_FAILED_REQUESTS, LOG_NO_REQUESTS } LoggedRequests;

// The table in table.c says what each one means.
typedef struct Settings {
    SettingText listen, state_dir, device;
    uint64_t log_level;    // a LogLevel
    uint64_t log_requests; // a LoggedRequests
    SettingText token_file, link_key_file, allowed_hosts, allowed_origins, tls_cert, tls_key;
    uint64_t allow_anonymous;
    uint64_t workers, cpu_threads, host_threads, spare_threads, http_threads;
    uint64_t max_connections, idle_timeout, min_rate;
    uint64_t max_queue, job_timeout, hang_timeout, drain_timeout;
    uint64_t host_memory, picture_cache, device_memory, segment_memory, memory_pools;
    uint64_t store_quota, max_async_jobs, result_ttl;
    uint64_t max_sessions, session_memory, session_ttl;
    Limits limits;
    SettingText nats, shared_dir, fleet, nats_credentials, nats_ca, nats_cert, nats_key;
    uint64_t job_lease, fleet_grace;
} Settings;

typedef enum SettingType {
    SETTING_TEXT,
    SETTING_COUNT,
    SETTING_BYTES,   // also with K, M, G or T, in powers of 1024
    SETTING_SECONDS, // also with s, m, h or d
    SETTING_CHOICE,  // the index in `choices`
} SettingType;

typedef struct Setting {
    const char *name;
    size_t offset;
    SettingType type;
    uint64_t lowest, highest; // a `highest` of 0 means no bound
    const char *const *choices;
    bool is_limit; // shown to clients in /v1/status
    const char *help;
} Setting;

// Ends with {0}.
extern const Setting SETTINGS[];

void settings_default(Settings *settings);

// Applies the config file, the environment and `flags` to the defaults, and works out those that are left to
// us.
bool settings_load(Settings *settings, int flag_count, char **flags, Error *error);

// Replaces each 0 or "" that means "choose for me".
bool settings_settle(Settings *settings, Error *error);

// The value of a setting that is not text.
uint64_t setting_number(const Settings *settings, const Setting *setting);

// In the form of a config file. With `commented`, each line is a comment, under its help.
void settings_print(const Settings *settings, bool commented, FILE *out);
