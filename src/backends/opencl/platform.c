/* Opens the OpenCL loader, and reports its devices or why there are none. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "backends/opencl/internal.h"
#include "base/numbers.h"
#include "base/os.h"

enum { MAX_PLATFORMS = 16, MAX_PLATFORM_DEVICES = 64, INFO_BYTES = 1024 };

/* OpenCL states no limit, but NVIDIA's hardware has this one along two of the axes. */
enum { MAX_GROUPS = 65535 };

/* Of cl_intel_device_attribute_query, which older headers lack. */
enum { DEVICE_NUM_EUS_PER_SUB_SLICE_INTEL = 0x4254 };

#ifdef _WIN32
#define LOADER "OpenCL.dll"
#define INSTALL_LOADER ""
static const char install_driver[] = "install or update the GPU's driver, from its maker";
#elif defined(__APPLE__)
#define LOADER "/System/Library/Frameworks/OpenCL.framework/OpenCL"
#define INSTALL_LOADER ""
static const char install_driver[] = "use Vulkan: OpenCL is a part of macOS, and cannot be added";
#else
#define LOADER "libOpenCL.so.1"
#define INSTALL_LOADER "install ocl-icd-libopencl1; then "
static const char install_driver[] =
    "install mesa-opencl-icd for AMD GPUs, intel-opencl-icd for Intel's, nvidia-opencl-icd for "
    "NVIDIA's, or pocl-opencl-icd to run OpenCL on the CPU";
#endif

/* A query that fails leaves its variable as it was, so each has a safe value beforehand. */
#define QUERY(name, variable) \
    cl->GetDeviceInfo(adapter->handle, name, sizeof(variable), &(variable), NULL)

static gpu_limits read_limits(const opencl_api *cl, const opencl_adapter *adapter) {
    size_t threads = 0;
    size_t axes[16] = {0};
    cl_ulong shared_bytes = 0;
    cl_ulong buffer_bytes = 0;
    cl_uint units = 1;
    QUERY(CL_DEVICE_MAX_WORK_GROUP_SIZE, threads);
    QUERY(CL_DEVICE_MAX_WORK_ITEM_SIZES, axes);
    QUERY(CL_DEVICE_LOCAL_MEM_SIZE, shared_bytes);
    QUERY(CL_DEVICE_MAX_MEM_ALLOC_SIZE, buffer_bytes);
    QUERY(CL_DEVICE_MAX_COMPUTE_UNITS, units);
    return (gpu_limits){.max_threads = min_of((int64_t)threads, (int64_t)axes[0]),
                        .max_shared_bytes = (int64_t)shared_bytes,
                        .max_groups = MAX_GROUPS,
                        .max_binding_bytes = (int64_t)buffer_bytes,
                        .compute_units = units};
}

/* Intel counts execution units, of which a core has 8 or 16. */
static int64_t count_cores(const opencl_api *cl, const opencl_adapter *adapter) {
    cl_uint each = 8;
    QUERY(DEVICE_NUM_EUS_PER_SUB_SLICE_INTEL, each);
    return divide_up(adapter->limits.compute_units, max_of(each, 1));
}

static berth_device_kind read_kind(const opencl_api *cl, const opencl_adapter *adapter) {
    cl_device_type type = 0;
    cl_bool unified = CL_FALSE;
    QUERY(CL_DEVICE_TYPE, type);
    QUERY(CL_DEVICE_HOST_UNIFIED_MEMORY, unified);
    /* An accelerator that compiles OpenCL C at run time is, as a rule, an emulator. */
    if ((type & CL_DEVICE_TYPE_CPU) != 0 || (type & CL_DEVICE_TYPE_GPU) == 0) {
        return BERTH_DEVICE_SOFTWARE;
    }
    return unified ? BERTH_DEVICE_INTEGRATED_GPU : BERTH_DEVICE_DISCRETE_GPU;
}

/* What a device lacks, or NULL. */
static const char *shortfall(const opencl_api *cl, const opencl_adapter *adapter) {
    char version[INFO_BYTES] = "";
    cl_bool compiler = CL_FALSE;
    QUERY(CL_DEVICE_VERSION, version);
    QUERY(CL_DEVICE_COMPILER_AVAILABLE, compiler);
    if (strncmp(version, "OpenCL 1.2", strlen("OpenCL 1.2")) < 0) {
        return "OpenCL 1.2";
    }
    if (!compiler) {
        return "a compiler";
    }
    if (adapter->limits.max_threads < MIN_GROUP_THREADS ||
        adapter->limits.max_shared_bytes < MIN_SHARED_BYTES) {
        return "groups of 128 threads with 16 KiB of local memory";
    }
    return NULL;
}

static berth_status report_adapter(const opencl_driver *self, opencl_adapter *adapter, int index,
                                   const char *platform_name, device_enumeration *enumeration) {
    const opencl_api *cl = &self->cl;
    char name[INFO_BYTES] = "";
    char version[INFO_BYTES] = "";
    cl_ulong memory_bytes = 0;
    QUERY(CL_DEVICE_NAME, name);
    QUERY(CL_DRIVER_VERSION, version);
    QUERY(CL_DEVICE_GLOBAL_MEM_SIZE, memory_bytes);
    berth_device_kind kind = read_kind(cl, adapter);
    adapter->limits = read_limits(cl, adapter);
    adapter->kind = kind;
    adapter->limits.is_serial = kind == BERTH_DEVICE_SOFTWARE;
    card_identity card = bt_opencl_identify(cl, adapter->handle);
    quirk_set quirks = bt_gpu_find_quirks(
        &(gpu_driver){OPENCL_BACKEND, kind, card.vendor, platform_name, version});
    quirks.workarounds |= self->switches->limits.workarounds;
    adapter->limits.workarounds = quirks.workarounds;
    if ((quirks.workarounds & COUNTS_EUS) != 0) {
        adapter->limits.compute_units = count_cores(cl, adapter);
    }
    if ((quirks.workarounds & NEVER_USE) != 0) {
        return bt_enumeration_reject_gpu(enumeration, kind, &card, quirks.reasons,
                                         "try a newer driver, or Vulkan");
    }
    short_text text;
    const char *lacking = shortfall(cl, adapter);
    if (lacking != NULL) {
        snprintf(text.text, sizeof text.text, "%.100s lacks %s", name, lacking);
        return bt_enumeration_reject_gpu(enumeration, kind, &card, text.text,
                                         "try a newer driver, or Vulkan");
    }
    snprintf(text.text, sizeof text.text, "%.90s %.90s", platform_name, version);
    berth_device_info info = {.name = name,
                              .driver = text.text,
                              .memory_bytes = memory_bytes,
                              .kind = kind,
                              .workarounds = quirks.reasons};
    adapter->compiler = bt_opencl_compiler_identity(cl, adapter);
    return bt_enumeration_add_gpu(enumeration, index, &info, &card,
                                  bt_opencl_hash_kernels(adapter->compiler));
}

static berth_status report_empty_platform(const char *name, device_enumeration *enumeration) {
    if (strcmp(name, "rusticl") == 0) {
        return bt_enumeration_add_problem(
            enumeration, PROBLEM_DRIVER_SETTING,
            "the OpenCL driver rusticl shows only the GPUs that RUSTICL_ENABLE names, and has none",
            "set RUSTICL_ENABLE=radeonsi for AMD GPUs, or iris for Intel's");
    }
    short_text cause;
    snprintf(cause.text, sizeof cause.text, "the OpenCL driver %.100s found no device", name);
    return bt_enumeration_add_problem(enumeration, PROBLEM_NO_DEVICE, cause.text, install_driver);
}

static berth_status report_platform(opencl_driver *self, cl_platform_id platform,
                                    device_enumeration *enumeration, bt_error *error) {
    char name[INFO_BYTES] = "";
    self->cl.GetPlatformInfo(platform, CL_PLATFORM_NAME, sizeof name, name, NULL);
    cl_device_id handles[MAX_PLATFORM_DEVICES];
    cl_uint count = 0;
    if (self->cl.GetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, MAX_PLATFORM_DEVICES, handles,
                              &count) != CL_SUCCESS ||
        count == 0) {
        return report_empty_platform(name, enumeration);
    }
    for (cl_uint i = 0; i < count && i < MAX_PLATFORM_DEVICES; i++) {
        opencl_adapter *adapter = LIST_ADD(self->adapters);
        if (adapter == NULL) {
            return FAIL_MEMORY(error);
        }
        *adapter = (opencl_adapter){.platform = platform, .handle = handles[i]};
        TRY(report_adapter(self, adapter, (int)self->adapters.count - 1, name, enumeration));
    }
    return BERTH_OK;
}

#define LOAD_FUNCTION(name) &&bt_os_find_function(library, "cl" #name, &self->cl.name)

static berth_status start_driver(opencl_driver *self, device_enumeration *enumeration,
                                 bt_error *error) {
    void *library = bt_os_open_library((const char *[]){LOADER, NULL});
    if (!(library != NULL OPENCL_FUNCTIONS(LOAD_FUNCTION))) {
        char remedy[sizeof install_driver + 64];
        snprintf(remedy, sizeof remedy, INSTALL_LOADER "%s", install_driver);
        char cause[INFO_BYTES];
        snprintf(cause, sizeof cause,
                 "an OpenCL 1.2 loader, " LOADER ", is not installed or does not load (%s)",
                 library == NULL ? bt_os_library_fault(LOADER).text : "it is too old");
        return bt_enumeration_add_problem(enumeration, PROBLEM_NO_LOADER, cause, remedy);
    }
    cl_platform_id platforms[MAX_PLATFORMS];
    cl_uint count = 0;
    if (self->cl.GetPlatformIDs(MAX_PLATFORMS, platforms, &count) != CL_SUCCESS) {
        count = 0;
    }
    bool some_are_broken = false;
    TRY(bt_opencl_report_broken_drivers(enumeration, count, &some_are_broken));
    if (count == 0 && !some_are_broken) {
        return bt_enumeration_add_problem(enumeration, PROBLEM_NO_DRIVER,
                                          "the OpenCL loader found no driver", install_driver);
    }
    for (cl_uint i = 0; i < count && i < MAX_PLATFORMS; i++) {
        TRY(report_platform(self, platforms[i], enumeration, error));
    }
    return BERTH_OK;
}

berth_status bt_opencl_load(const backend_settings *settings, device_enumeration *enumeration,
                            void **driver, bt_error *error) {
    opencl_driver *self = *driver = calloc(1, sizeof *self);
    if (self == NULL) {
        return FAIL_MEMORY(error);
    }
    self->switches = &settings->switches;
    return start_driver(self, enumeration, error);
}

void bt_opencl_unload(void *driver) {
    opencl_driver *self = driver;
    free(self->adapters.items);
    free(self);
}
