// systemd's watchdog, fed only while the queue's threads get on with their work. The daemon notices a hung
// device by itself; this is for what it cannot: a deadlock, or a thread that is stuck on a disk.
#pragma once

#include "server/service/service.h"

typedef struct Watchdog {
    double interval; // between feedings; 0 if nobody watches
    double fed, last_progress;
    uint64_t ended;
    bool starving;
} Watchdog;

Watchdog watchdog_start(void);

// Call it a few times a second.
void watchdog_tend(Watchdog *watchdog, const Service *service);
