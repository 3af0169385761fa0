// The devices that the `device` setting names.
#pragma once

#include "kernels/device/device.h"
#include "server/settings/settings.h"

enum { MAX_DEVICES = MAX_GPUS };

typedef struct Devices {
    size_t count;
    Device *devices[MAX_DEVICES];
    size_t unusable_gpus; // NVIDIA cards that were passed over for the CPU, most likely for want of a driver
} Devices;

// Logs which and why. On failure nothing is left open.
bool devices_open(Devices *devices, const Settings *settings, const DeviceOptions *options, Error *error);
void devices_close(Devices *devices);

// `facetd devices`
bool devices_print(FILE *out, Error *error);
