/* The diagnosis of missing GPUs. A GPU that works through either API is well, and one that does
 * not gets its first fault on the way up: kernel driver, device node, settings, packages. */
#include "core/device/doctor.h"

#include <string.h>

/* The codes that no single backend can tell. */
enum {
    PROBLEM_NO_KERNEL_DRIVER = ENUMERATION_PROBLEMS,
    PROBLEM_NO_DEVICE_NODE,
    PROBLEM_NO_PERMISSION,
    PROBLEM_GPU_WITHOUT_DRIVER,
    PROBLEM_WSL_WITHOUT_GPU,
    PROBLEM_WSL_WITHOUT_DRIVER,
    PROBLEM_NO_MOLTENVK,
    PROBLEM_SOFTWARE_ONLY,
    PROBLEM_COUNT
};

static const char *const problem_names[PROBLEM_COUNT] = {
    [PROBLEM_NOT_BUILT] = "not_built",
    [PROBLEM_HIDDEN] = "hidden",
    [PROBLEM_NO_LOADER] = "no_loader",
    [PROBLEM_NO_DRIVER] = "no_driver",
    [PROBLEM_BROKEN_DRIVER] = "broken_driver",
    [PROBLEM_NO_DEVICE] = "no_device",
    [PROBLEM_BELOW_MINIMUM] = "below_minimum",
    [PROBLEM_FAILED_SELF_TEST] = "failed_self_test",
    [PROBLEM_MEMORY_LIMIT] = "memory_limit",
    [PROBLEM_DRIVER_SETTING] = "driver_setting",
    [PROBLEM_NO_KERNEL_DRIVER] = "no_kernel_driver",
    [PROBLEM_NO_DEVICE_NODE] = "no_device_node",
    [PROBLEM_NO_PERMISSION] = "no_permission",
    [PROBLEM_GPU_WITHOUT_DRIVER] = "gpu_without_driver",
    [PROBLEM_WSL_WITHOUT_GPU] = "wsl_without_gpu",
    [PROBLEM_WSL_WITHOUT_DRIVER] = "wsl_without_driver",
    [PROBLEM_NO_MOLTENVK] = "no_moltenvk",
    [PROBLEM_SOFTWARE_ONLY] = "software_only",
};

enum { ANY_VENDOR = 0, AMD = 0x1002, INTEL = 0x8086, NVIDIA = 0x10DE };

typedef struct {
    uint32_t id;
    const char *name;
    const char *kernel_remedy;
    const char *node_remedy;
    const char *packages[BACKEND_COUNT];
    const char *windows_driver;
} vendor;

/* The display controllers of other makers are servers' consoles and virtual screens. */
static const vendor vendors[] = {
    {AMD,
     "AMD",
     "install firmware-amd-graphics, boot without nomodeset, and see what dmesg says of amdgpu",
     "start the container with --device /dev/dri, and --device /dev/kfd for ROCm",
     {[VULKAN_BACKEND] = "mesa-vulkan-drivers", [OPENCL_BACKEND] = "mesa-opencl-icd"},
     "AMD Software: Adrenalin Edition from amd.com"},
    {INTEL,
     "Intel",
     "install firmware-misc-nonfree and a kernel newer than the GPU, and boot without nomodeset",
     "start the container with --device /dev/dri",
     {[VULKAN_BACKEND] = "mesa-vulkan-drivers", [OPENCL_BACKEND] = "intel-opencl-icd"},
     "the graphics driver from intel.com"},
    {NVIDIA,
     "NVIDIA",
     "install nvidia-driver and restart; under Secure Boot, enrol the key of its module",
     "start the container with --gpus all -e NVIDIA_DRIVER_CAPABILITIES=all; outside one, run "
     "nvidia-modprobe",
     {[VULKAN_BACKEND] = "nvidia-vulkan-icd", [OPENCL_BACKEND] = "nvidia-opencl-icd"},
     "the Game Ready or Studio driver from nvidia.com"},
};

/* The variables with which loaders and drivers hide devices. A loader's does nothing when it is
 * empty, but a vendor's is a list of the devices to show. */
static const struct {
    const char *name;
    size_t backend_index;
    uint32_t vendor;
} settings[] = {
    {"VK_DRIVER_FILES", VULKAN_BACKEND, ANY_VENDOR},
    {"VK_ICD_FILENAMES", VULKAN_BACKEND, ANY_VENDOR},
    {"VK_LOADER_DRIVERS_SELECT", VULKAN_BACKEND, ANY_VENDOR},
    {"VK_LOADER_DRIVERS_DISABLE", VULKAN_BACKEND, ANY_VENDOR},
    {"OCL_ICD_VENDORS", OPENCL_BACKEND, ANY_VENDOR},
    {"CUDA_VISIBLE_DEVICES", OPENCL_BACKEND, NVIDIA},
    {"ROCR_VISIBLE_DEVICES", OPENCL_BACKEND, AMD},
    {"GPU_DEVICE_ORDINAL", OPENCL_BACKEND, AMD},
};

/* A setting and a GPU each give a finding at most, and so does the system. */
enum { MAX_FINDINGS = COUNT_OF(settings) + MAX_BUS_GPUS + 1 };

/* berth_device_problem.backend for what no one API is to blame for. */
static const char any_api[] = "gpu";

typedef struct {
    const evidence *known;
    region *memory;
    bool gpu_works;
    berth_device_problem *findings;
    size_t count;
} diagnosis;

const char *bt_problem_name(problem_code code) {
    return problem_names[code];
}

static bool has_code(const berth_device_problem *problem, int code) {
    return strcmp(problem->code, problem_names[code]) == 0;
}

/* Eight GPUs with one fault and one remedy are one finding. */
static void report(diagnosis *self, const char *backend_name, int code, const char *cause,
                   const char *remedy) {
    for (size_t i = 0; i < self->count; i++) {
        if (has_code(&self->findings[i], code) && strcmp(self->findings[i].remedy, remedy) == 0) {
            return;
        }
    }
    self->findings[self->count++] =
        (berth_device_problem){backend_name, cause, remedy, problem_names[code]};
}

static bool works(const sighting *seen) {
    return !seen->software && !seen->refused && seen->shortfall == NULL;
}

static bool lacks_loader(const evidence *known, size_t backend_index) {
    for (size_t i = 0; i < known->problem_count; i++) {
        if (has_code(known->problems[i], PROBLEM_NO_LOADER) &&
            strcmp(known->problems[i]->backend, bt_backends[backend_index].name) == 0) {
            return true;
        }
    }
    return false;
}

static const char *setting_value(const machine_facts *machine, const char *name) {
    size_t length = strlen(name);
    for (const char *const *entry = machine->environment; entry != NULL && *entry != NULL;
         entry++) {
        if (strncmp(*entry, name, length) == 0 && (*entry)[length] == '=') {
            return *entry + length + 1;
        }
    }
    return NULL;
}

/* Reports the settings that may be hiding a vendor's GPU, and says whether there are any. */
static bool check_settings(diagnosis *self, uint32_t vendor_id, const char *gpu_name) {
    bool any = false;
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        const char *name = settings[i].name;
        const char *value = setting_value(self->known->machine, name);
        size_t api = settings[i].backend_index;
        if (value == NULL || !self->known->searched[api] || lacks_loader(self->known, api)) {
            continue;
        }
        if (settings[i].vendor == ANY_VENDOR ? value[0] != '\0' : settings[i].vendor == vendor_id) {
            report(self, bt_backends[api].name, PROBLEM_DRIVER_SETTING,
                   bt_region_format(self->memory, "%s=%s may be hiding %s", name, value, gpu_name),
                   bt_region_format(self->memory, "unset %s", name));
            any = true;
        }
    }
    return any;
}

static void report_denied(diagnosis *self, const device_node *node) {
    const char *remedy = "give it to the group render with mode 660, and join that group";
    if (node->group[0] != '\0') {
        remedy = bt_region_format(self->memory,
                                  "join its group with \"sudo usermod -aG %s $USER\" and log in "
                                  "again, or give a container that group with --group-add",
                                  node->group);
    }
    report(self, any_api, PROBLEM_NO_PERMISSION,
           bt_region_format(self->memory, "this user may not open %s", node->path), remedy);
}

static void report_packages(diagnosis *self, const vendor *maker, const char *gpu_name) {
    short_text remedy = {""};
    for (size_t b = 0; b < BACKEND_COUNT; b++) {
        if (self->known->searched[b]) {
            bt_text_append(remedy.text, sizeof remedy.text, "%s %s for %s",
                           remedy.text[0] == '\0' ? "install" : ", or", maker->packages[b],
                           bt_backends[b].name);
        }
    }
    report(self, any_api, PROBLEM_GPU_WITHOUT_DRIVER,
           bt_region_format(self->memory, "no installed driver found %s", gpu_name),
           bt_region_copy(self->memory, remedy.text));
}

/* One driver brings both APIs there, but those from Windows Update may lack them. */
static void examine_windows_gpu(diagnosis *self, const bus_gpu *gpu, const vendor *maker,
                                const char *name) {
    enum { DISABLED_CODE = 22 };
    region *memory = self->memory;
    const char *remedy = bt_region_format(memory, "install %s, and restart", maker->windows_driver);
    if (gpu->problem_code == DISABLED_CODE) {
        report(self, any_api, PROBLEM_NO_KERNEL_DRIVER,
               bt_region_format(memory, "%s is disabled", name),
               "enable it in Device Manager, under Display adapters");
    } else if (gpu->driver[0] == '\0') {
        report(self, any_api, PROBLEM_NO_KERNEL_DRIVER,
               bt_region_format(memory, "%s has no driver from its maker", name), remedy);
    } else if (gpu->problem_code != 0) {
        report(self, any_api, PROBLEM_NO_KERNEL_DRIVER,
               bt_region_format(memory, "Device Manager shows code %u for %s",
                                (unsigned)gpu->problem_code, name),
               remedy);
    } else if (!check_settings(self, maker->id, name)) {
        report(self, any_api, PROBLEM_GPU_WITHOUT_DRIVER,
               bt_region_format(memory, "the driver of %s offers no API that Berth tried", name),
               remedy);
    }
}

/* Beside a GPU that works, one that is kept for a virtual machine or left out of a container is
 * taken to be so on purpose. */
static void examine_gpu(diagnosis *self, const bus_gpu *gpu, const vendor *maker) {
    region *memory = self->memory;
    bool reserved = strcmp(gpu->driver, "vfio-pci") == 0 || strcmp(gpu->driver, "pci-stub") == 0;
    if (self->gpu_works && (reserved || gpu->node.state == NODE_MISSING)) {
        return;
    }
    const char *name = bt_region_format(memory, "the %s GPU at %s", maker->name, gpu->address);
    if (self->known->machine->system == SYSTEM_WINDOWS) {
        examine_windows_gpu(self, gpu, maker, name);
    } else if (reserved) {
        report(self, any_api, PROBLEM_NO_KERNEL_DRIVER,
               bt_region_format(memory, "%s is kept for virtual machines by %s", name, gpu->driver),
               "bind it to its own kernel driver, or run Berth in the virtual machine");
    } else if (gpu->driver[0] == '\0') {
        report(self, any_api, PROBLEM_NO_KERNEL_DRIVER,
               bt_region_format(memory, "%s has no kernel driver", name), maker->kernel_remedy);
    } else if (gpu->node.state == NODE_MISSING) {
        report(self, any_api, PROBLEM_NO_DEVICE_NODE,
               bt_region_format(memory, "%s has no %s here", name, gpu->node.path),
               maker->node_remedy);
    } else if (gpu->node.state == NODE_DENIED) {
        report_denied(self, &gpu->node);
    } else if (!check_settings(self, maker->id, name)) {
        report_packages(self, maker, name);
    }
}

static bool is_on_bus(const machine_facts *machine, const card_identity *card) {
    for (size_t i = 0; i < machine->gpu_count; i++) {
        if (bt_card_is_at(card, machine->gpus[i].address)) {
            return true;
        }
    }
    return false;
}

/* A device whose driver gives no true address may be any GPU of its maker. */
static bool was_found(const evidence *known, const bus_gpu *gpu) {
    for (size_t i = 0; i < known->sighting_count; i++) {
        const card_identity *card = &known->sightings[i].card;
        if (bt_card_is_at(card, gpu->address) ||
            (card->vendor == gpu->vendor && !is_on_bus(known->machine, card))) {
            return true;
        }
    }
    return false;
}

static void examine_bus(diagnosis *self) {
    const machine_facts *machine = self->known->machine;
    for (size_t i = 0; i < machine->gpu_count; i++) {
        const bus_gpu *gpu = &machine->gpus[i];
        for (size_t v = 0; v < COUNT_OF(vendors); v++) {
            if (vendors[v].id == gpu->vendor && !was_found(self->known, gpu)) {
                examine_gpu(self, gpu, &vendors[v]);
            }
        }
    }
}

/* For a machine where no API found a GPU, and the bus does not say why. */
static void examine_system(diagnosis *self) {
    const machine_facts *machine = self->known->machine;
    bool is_set = check_settings(self, ANY_VENDOR, "a GPU");
    if (machine->system == SYSTEM_MACOS && self->known->searched[VULKAN_BACKEND]) {
        report(self, bt_backends[VULKAN_BACKEND].name, PROBLEM_NO_MOLTENVK,
               "macOS has Vulkan only through MoltenVK, which was not found",
               "run \"brew install molten-vk\", or install the Vulkan SDK");
    } else if (machine->system == SYSTEM_WSL && !machine->has_dxg) {
        report(self, any_api, PROBLEM_WSL_WITHOUT_GPU,
               "Windows shares no GPU with this WSL system, which has no /dev/dxg",
               "install the GPU's driver in Windows, use WSL 2, and run \"wsl --update\"");
    } else if (machine->system == SYSTEM_WSL) {
        report(self, any_api, PROBLEM_WSL_WITHOUT_DRIVER,
               "WSL shares its GPU through /dev/dxg, and no installed driver uses that",
               "install a Mesa that has the Vulkan driver dzn, or intel-opencl-icd for Intel GPUs");
    } else if (machine->render_node.state == NODE_DENIED) {
        report_denied(self, &machine->render_node);
    } else if (!is_set && self->known->sighting_count > 0) {
        report(self, any_api, PROBLEM_SOFTWARE_ONLY,
               "the drivers found only software devices, and the PCI bus has no GPU that Berth "
               "knows",
               "use cpu; or, if there is a GPU, install its driver or pass it to this virtual "
               "machine");
    }
}

static bool works_another_way(const evidence *known, const sighting *unfit) {
    bool nameless = bt_card_text(&unfit->card)[0] == '\0';
    for (size_t i = 0; i < known->sighting_count; i++) {
        const sighting *other = &known->sightings[i];
        if (works(other) && (unfit->software || bt_card_matches(&other->card, &unfit->card) ||
                             (nameless && other->card.vendor == unfit->card.vendor))) {
            return true;
        }
    }
    return false;
}

/* A backend knows only its own API, and so gives general advice. */
static bool is_worth_saying(const diagnosis *self, const berth_device_problem *problem) {
    if (has_code(problem, PROBLEM_HIDDEN) || has_code(problem, PROBLEM_FAILED_SELF_TEST)) {
        return true;
    }
    for (size_t i = 0; i < self->known->sighting_count; i++) {
        if (self->known->sightings[i].shortfall == problem) {
            return !works_another_way(self->known, &self->known->sightings[i]);
        }
    }
    for (size_t i = 0; i < self->count; i++) {
        const berth_device_problem *finding = &self->findings[i];
        if (has_code(finding, PROBLEM_NO_MOLTENVK) ? strcmp(problem->backend, finding->backend) == 0
                                                   : has_code(problem, PROBLEM_NO_DEVICE)) {
            return false;
        }
        if (has_code(finding, PROBLEM_GPU_WITHOUT_DRIVER) &&
            has_code(problem, PROBLEM_BROKEN_DRIVER)) {
            return true;
        }
    }
    return !self->gpu_works;
}

berth_status bt_diagnose(const evidence *known, region *memory, berth_device_list *list,
                         bt_error *error) {
    diagnosis self = {.known = known, .memory = memory};
    self.findings = bt_region_alloc(memory, MAX_FINDINGS, sizeof *self.findings);
    const berth_device_problem **problems = bt_region_alloc(
        memory, known->problem_count + MAX_FINDINGS, sizeof(berth_device_problem *));
    if (self.findings == NULL || problems == NULL) {
        return FAIL_MEMORY(error);
    }
    bool any_hardware = false;
    for (size_t i = 0; i < known->sighting_count; i++) {
        any_hardware |= !known->sightings[i].software;
        self.gpu_works |= works(&known->sightings[i]);
    }
    if (known->searched[VULKAN_BACKEND] || known->searched[OPENCL_BACKEND]) {
        examine_bus(&self);
        if (!any_hardware && self.count == 0) {
            examine_system(&self);
        }
    }
    list->problems = problems;
    list->problem_count = 0;
    for (size_t i = 0; i < known->problem_count; i++) {
        if (is_worth_saying(&self, known->problems[i])) {
            problems[list->problem_count++] = known->problems[i];
        }
    }
    for (size_t i = 0; i < self.count; i++) {
        problems[list->problem_count++] = &self.findings[i];
    }
    return bt_region_status(memory, error);
}
