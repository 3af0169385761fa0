#include "server/service/devices.h"

#include <glob.h>
#include <stdlib.h>
#include <string.h>

#include "server/base/log.h"

static bool add(Devices *devices, const DeviceInfo *gpu, const DeviceOptions *options, const char *why,
                Error *error) {
    if (devices->count == MAX_DEVICES) {
        return FAIL(error, ERROR_INVALID, "device names more than %d devices", MAX_DEVICES);
    }
    Device *device = gpu ? device_open_gpu(gpu, options, error) : device_open_cpu(options, error);
    if (!device) {
        return FAIL_WITHIN(error, "%s", gpu ? gpu->name : "the CPU");
    }
    devices->devices[devices->count++] = device;
    log_line(LOG_LEVEL_INFO, "using %s with %zu MiB%s: %s", device_info(device)->name,
             device_memory_limit(device) >> 20,
             device_info(device)->lacks_pools ? " and no memory pools" : "", why);
    return true;
}

static unsigned long read_pci_number(const char *folder, const char *name) {
    char path[PATH_MAX], text[32] = "";
    snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = fopen(path, "re");
    const bool read = file && fgets(text, sizeof text, file);
    if (file) {
        fclose(file);
    }
    return read ? strtoul(text, NULL, 16) : 0;
}

// The bus shows a card even when its kernel module is missing, as after a kernel upgrade that did not build
// it.
static size_t count_nvidia_cards(void) {
    enum { NVIDIA = 0x10DE, DISPLAY_CLASS = 3 };
    glob_t found = {0};
    size_t count = 0;
    glob("/sys/bus/pci/devices/*", GLOB_NOSORT, NULL, &found);
    for (size_t index = 0; index < found.gl_pathc; index++) {
        count += read_pci_number(found.gl_pathv[index], "vendor") == NVIDIA &&
                 read_pci_number(found.gl_pathv[index], "class") >> 16 == DISPLAY_CLASS;
    }
    globfree(&found);
    return count;
}

static bool add_automatically(Devices *devices, bool all, const DeviceOptions *options, Error *error) {
    GpuList list;
    if (!device_list_gpus(&list, error)) {
        return false;
    }
    if (list.count == 0) {
        devices->unusable_gpus = getenv("CUDA_VISIBLE_DEVICES") ? 0 : count_nvidia_cards();
        if (devices->unusable_gpus > 0) {
            log_line(
                LOG_LEVEL_WARNING,
                "an NVIDIA card is on the bus, but jobs will run on the CPU: %s. Check nvidia-smi, or set "
                "device to cpu if this is meant",
                list.why_none);
        }
        return add(devices, NULL, options, list.why_none, error);
    }
    if (!all) {
        return add(devices, device_fastest(&list), options,
                   list.count > 1 ? "the fastest GPU" : "the only GPU", error);
    }
    bool ok = true;
    for (size_t gpu = 0; ok && gpu < list.count; gpu++) {
        ok = add(devices, &list.gpus[gpu], options, "device is all", error);
    }
    return ok;
}

static bool add_named(Devices *devices, const char *name, size_t length, const DeviceOptions *options,
                      Error *error) {
    if (length == 3 && strncmp(name, "cpu", length) == 0) {
        return add(devices, NULL, options, "device names it", error);
    }
    if (length == 0 || strspn(name, "0123456789") != length) {
        return FAIL(error, ERROR_INVALID,
                    "device cannot be \"%.*s\"; it takes auto, cpu, all, or GPU numbers with commas",
                    (int)length, name);
    }
    GpuList list;
    if (!device_list_gpus(&list, error)) {
        return false;
    }
    const unsigned long index = strtoul(name, NULL, 10);
    if (index >= list.count) {
        return FAIL(error, ERROR_INVALID, "device: there is no GPU %lu: %s", index,
                    list.count ? "see facetd devices" : list.why_none);
    }
    return add(devices, &list.gpus[index], options, "device names it", error);
}

bool devices_open(Devices *devices, const Settings *settings, const DeviceOptions *options, Error *error) {
    DeviceOptions settled = *options;
    settled.memory_limit = settings->device_memory;
    settled.no_pools = settings->memory_pools != 0;
    settled.threads = (unsigned)settings->cpu_threads;
    *devices = (Devices){0};
    const char *names = settings->device;
    bool ok = true;
    if (strcmp(names, "auto") == 0 || strcmp(names, "all") == 0) {
        ok = add_automatically(devices, strcmp(names, "all") == 0, &settled, error);
    } else {
        do {
            const size_t length = strcspn(names, ", ");
            ok = add_named(devices, names, length, &settled, error);
            names += length + strspn(names + length, ", ");
        } while (ok && *names);
    }
    if (!ok) {
        devices_close(devices);
    }
    return ok;
}

void devices_close(Devices *devices) {
    while (devices->count > 0) {
        device_close(devices->devices[--devices->count]);
    }
}

bool devices_print(FILE *out, Error *error) {
    GpuList list;
    if (!device_list_gpus(&list, error)) {
        return false;
    }
    fprintf(out, "%-7s %-32s %-11s %s\n", "DEVICE", "NAME", "CAPABILITY", "MEMORY");
    for (const DeviceInfo *gpu = list.gpus; gpu < list.gpus + list.count; gpu++) {
        fprintf(out, "%-7d %-32s %2d.%-8d %zu MiB\n", gpu->index, gpu->name, gpu->major, gpu->minor,
                gpu->memory >> 20);
    }
    const DeviceInfo cpu = device_describe_cpu(0);
    fprintf(out, "%-7s %-32s %-11s %zu MiB\n", "cpu", cpu.name, "-", cpu.memory >> 20);
    if (list.count == 0) {
        fprintf(out, "No GPU: %s.\n", list.why_none);
    }
    return true;
}
