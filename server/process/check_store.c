#include "server/process/check_store.h"

#include <sys/stat.h>
#include <unistd.h>

#include "server/fleet/fleet.h"
#include "server/store/embedded.h"
#include "server/store/recovery.h"

// Opening a store would make a missing one, and as root it would leave files that the daemon cannot write.
static bool check_directory(const char *directory, Error *error) {
    char files[sizeof(SettingText) + 8];
    snprintf(files, sizeof files, "%s/files", directory);
    struct stat facts;
    if (stat(files, &facts) != 0) {
        return FAIL(error, ERROR_NOT_FOUND,
                    "there is no store in %.300s; give the daemon's own settings, and run as its user",
                    directory);
    }
    return geteuid() != 0 || facts.st_uid == 0 ||
           FAIL(error, ERROR_FORBIDDEN, "run this as the user who owns %.300s, and not as root", directory);
}

static bool check_store(const Settings *settings, Recovery action, Error *error) {
    Store store = {0};
    const bool in_fleet = settings->nats[0];
    if (!check_directory(in_fleet ? settings->shared_dir : settings->state_dir, error) ||
        !store_open(&store, error)) {
        return false;
    }
    if (in_fleet) {
        fleet_open(settings, &store, error);
    } else {
        store.index = embedded_open(settings, error);
    }
    const bool ok = store.index && recover_files(store.index, action, stdout, error);
    store_close(&store);
    return ok;
}

bool check_store_list(const Settings *settings, Error *error) {
    return check_store(settings, RECOVERY_LIST, error);
}

bool check_store_restore(const Settings *settings, Error *error) {
    return check_store(settings, RECOVERY_RESTORE, error);
}

bool check_store_purge(const Settings *settings, Error *error) {
    return check_store(settings, RECOVERY_PURGE, error);
}
