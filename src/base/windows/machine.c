/* Gathers the facts about GPUs that Device Manager shows. */
#include "base/machine.h"

#include <stdlib.h>
#include <string.h>
#include <windows.h>

/* They need windows.h. */
#include <cfgmgr32.h>
#include <setupapi.h>

typedef struct {
    HDEVINFO set;
    SP_DEVINFO_DATA entry;
} pci_device;

/* A value that the device lacks is left as it was. */
static void read_property(pci_device *self, DWORD property, void *value, DWORD bytes) {
    SetupDiGetDeviceRegistryPropertyA(self->set, &self->entry, property, NULL, value, bytes, NULL);
}

/* Its first compatible id is such as PCI\VEN_1002&DEV_73FF, and others such as PCI\CC_0300. A GPU
 * without a driver is in no class of devices, so those are what tell it. */
static bool read_vendor(pci_device *self, uint32_t *vendor) {
    char ids[1024] = "";
    read_property(self, SPDRP_COMPATIBLEIDS, ids, sizeof ids - 2);
    bool is_display = false;
    for (const char *id = ids; *id != '\0'; id += strlen(id) + 1) {
        const char *maker = strstr(id, "VEN_");
        *vendor = maker != NULL ? strtoul(maker + strlen("VEN_"), NULL, 16) : *vendor;
        is_display |= strstr(id, "CC_03") != NULL;
    }
    return is_display;
}

static void inspect_gpu(pci_device *self, bus_gpu *gpu) {
    DWORD bus = 0;
    DWORD slot = 0;
    read_property(self, SPDRP_BUSNUMBER, &bus, sizeof bus);
    read_property(self, SPDRP_ADDRESS, &slot, sizeof slot);
    bt_text_append(gpu->address, sizeof gpu->address, "%04lx:%02lx:%02lx.%lx", bus >> 8, bus & 0xFF,
                   slot >> 16, slot & 0xFFFF);
    read_property(self, SPDRP_SERVICE, gpu->driver, sizeof gpu->driver - 1);
    if (_stricmp(gpu->driver, "BasicDisplay") == 0) { /* Microsoft's, which only shows a picture. */
        gpu->driver[0] = '\0';
    }
    ULONG status = 0;
    ULONG problem = 0;
    CM_Get_DevNode_Status(&status, &problem, self->entry.DevInst, 0);
    gpu->problem_code = (status & DN_HAS_PROBLEM) != 0 ? problem : 0;
}

void bt_machine_inspect(const char *root, machine_facts *facts) {
    (void)root;
    *facts = (machine_facts){SYSTEM_WINDOWS, .environment = (const char *const *)_environ};
    pci_device next = {SetupDiGetClassDevsA(NULL, "PCI", NULL, DIGCF_ALLCLASSES | DIGCF_PRESENT),
                       {sizeof next.entry}};
    if (next.set == INVALID_HANDLE_VALUE) {
        return;
    }
    for (DWORD i = 0;
         facts->gpu_count < MAX_BUS_GPUS && SetupDiEnumDeviceInfo(next.set, i, &next.entry); i++) {
        bus_gpu gpu = {0};
        if (read_vendor(&next, &gpu.vendor)) {
            inspect_gpu(&next, &gpu);
            facts->gpus[facts->gpu_count++] = gpu;
        }
    }
    SetupDiDestroyDeviceInfoList(next.set);
}
