/* Opens the Vulkan loader, and reports its devices or why there are none. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "backends/vulkan/internal.h"
#include "base/os.h"

/* Every device allows an allocation of this size. */
enum { GUARANTEED_ALLOCATION_BYTES = 1 << 30, MAX_QUEUE_FAMILIES = 16 };

#ifdef _WIN32
#define LOADER "vulkan-1.dll"
#define INSTALL_LOADER ""
static const char install_driver[] = "install or update the GPU's driver, from its maker";
#else
#define LOADER "libvulkan.so.1"
#define INSTALL_LOADER "install libvulkan1; then "
static const char install_driver[] =
    "install mesa-vulkan-drivers for AMD and Intel GPUs, or nvidia-vulkan-icd for NVIDIA's";
#endif

static bool lists(const VkExtensionProperties *extensions, uint32_t count, const char *name) {
    for (uint32_t i = 0; i < count; i++) {
        if (strcmp(extensions[i].extensionName, name) == 0) {
            return true;
        }
    }
    return false;
}

/* MoltenVK stays hidden unless portability enumeration is asked for. An older loader does not
 * know of it and refuses, and hides nothing. */
static VkResult create_instance(PFN_vkGetInstanceProcAddr find, VkInstance *instance) {
    PFN_vkCreateInstance create = (PFN_vkCreateInstance)find(NULL, "vkCreateInstance");
    bool has_1_1 = find(NULL, "vkEnumerateInstanceVersion") != NULL;
    const char *portability = VK_KHR_PORTABILITY_ENUMERATION_EXTENSION_NAME;
    VkApplicationInfo application = {VK_STRUCTURE_TYPE_APPLICATION_INFO, .pEngineName = "Berth",
                                     .apiVersion =
                                         has_1_1 ? VK_API_VERSION_1_1 : VK_API_VERSION_1_0};
    VkInstanceCreateInfo info = {VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                 .flags = VK_INSTANCE_CREATE_ENUMERATE_PORTABILITY_BIT_KHR,
                                 .pApplicationInfo = &application, .enabledExtensionCount = 1,
                                 .ppEnabledExtensionNames = &portability};
    VkResult result = create(&info, NULL, instance);
    if (result == VK_ERROR_EXTENSION_NOT_PRESENT) {
        info.flags = 0;
        info.enabledExtensionCount = 0;
        result = create(&info, NULL, instance);
    }
    return result;
}

/* Prefers a queue without graphics, where long work does not hold up the desktop. */
static bool choose_queue(const vulkan_api *vk, vulkan_adapter *adapter) {
    VkQueueFamilyProperties families[MAX_QUEUE_FAMILIES];
    uint32_t count = MAX_QUEUE_FAMILIES;
    vk->GetPhysicalDeviceQueueFamilyProperties(adapter->handle, &count, families);
    int best = 0;
    for (uint32_t i = 0; i < count; i++) {
        int merit = 1 + 2 * (families[i].timestampValidBits > 0) +
                    ((families[i].queueFlags & VK_QUEUE_GRAPHICS_BIT) == 0);
        if ((families[i].queueFlags & VK_QUEUE_COMPUTE_BIT) != 0 && merit > best) {
            best = merit;
            adapter->queue_family = i;
            adapter->timestamp_bits = families[i].timestampValidBits;
        }
    }
    return best > 0;
}

/* Fills in a chain of structures, or leaves it as it is before Vulkan 1.1. */
static void read_properties(const vulkan_api *vk, const vulkan_adapter *adapter, void *chain) {
    VkPhysicalDeviceProperties2 all = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2,
                                       .pNext = chain};
    if (vk->GetPhysicalDeviceProperties2 != NULL &&
        adapter->properties.apiVersion >= VK_API_VERSION_1_1) {
        vk->GetPhysicalDeviceProperties2(adapter->handle, &all);
    }
}

static card_identity identify(const vulkan_api *vk, const vulkan_adapter *adapter,
                              bool has_address) {
    VkPhysicalDevicePCIBusInfoPropertiesEXT address = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PCI_BUS_INFO_PROPERTIES_EXT};
    VkPhysicalDeviceIDProperties ids = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_ID_PROPERTIES,
                                        .pNext = has_address ? &address : NULL};
    read_properties(vk, adapter, &ids);
    card_identity card = {.vendor = adapter->properties.vendorID};
    bt_card_set_address(&card, address.pciDomain, address.pciBus, address.pciDevice,
                        address.pciFunction);
    if (ids.deviceLUIDValid) {
        bt_card_set_bytes(&card, CARD_LUID, ids.deviceLUID);
    }
    bt_card_set_bytes(&card, CARD_UUID, ids.deviceUUID);
    return card;
}

static bool has_full_subgroups(const vulkan_api *vk, const vulkan_adapter *adapter) {
    VkPhysicalDeviceSubgroupProperties subgroups = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_PROPERTIES};
    read_properties(vk, adapter, &subgroups);
    if ((subgroups.supportedStages & VK_SHADER_STAGE_COMPUTE_BIT) == 0 ||
        (subgroups.supportedOperations & VK_SUBGROUP_FEATURE_SHUFFLE_BIT) == 0 ||
        subgroups.subgroupSize > MIN_GROUP_THREADS || vk->GetPhysicalDeviceFeatures2 == NULL) {
        return false;
    }
    VkPhysicalDeviceSubgroupSizeControlFeaturesEXT control = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_FEATURES_EXT};
    VkPhysicalDeviceFeatures2 all = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2,
                                     .pNext = &control};
    vk->GetPhysicalDeviceFeatures2(adapter->handle, &all);
    return control.computeFullSubgroups;
}

static uint32_t count_units(const vulkan_api *vk, const vulkan_adapter *adapter,
                            const VkExtensionProperties *extensions, uint32_t count) {
    VkPhysicalDeviceShaderCoreProperties2AMD amd = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_CORE_PROPERTIES_2_AMD};
    VkPhysicalDeviceShaderSMBuiltinsPropertiesNV nvidia = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_SM_BUILTINS_PROPERTIES_NV};
    if (lists(extensions, count, VK_AMD_SHADER_CORE_PROPERTIES_2_EXTENSION_NAME)) {
        read_properties(vk, adapter, &amd);
    } else if (lists(extensions, count, VK_NV_SHADER_SM_BUILTINS_EXTENSION_NAME)) {
        read_properties(vk, adapter, &nvidia);
    }
    return amd.activeComputeUnitCount + nvidia.shaderSMCount;
}

/* Reads what takes an extension or Vulkan 1.1 to ask for. */
static berth_status read_details(const vulkan_api *vk, vulkan_adapter *adapter, short_text *driver,
                                 card_identity *card, bt_error *error) {
    uint32_t count = 0;
    vk->EnumerateDeviceExtensionProperties(adapter->handle, NULL, &count, NULL);
    VkExtensionProperties *extensions = calloc((size_t)count + 1, sizeof *extensions);
    if (extensions == NULL) {
        return FAIL_MEMORY(error);
    }
    vk->EnumerateDeviceExtensionProperties(adapter->handle, NULL, &count, extensions);
    adapter->portability_subset = lists(extensions, count, "VK_KHR_portability_subset");
    adapter->reports_budget = lists(extensions, count, VK_EXT_MEMORY_BUDGET_EXTENSION_NAME);
    bool names_driver = lists(extensions, count, VK_KHR_DRIVER_PROPERTIES_EXTENSION_NAME);
    bool has_address = lists(extensions, count, VK_EXT_PCI_BUS_INFO_EXTENSION_NAME);
    adapter->full_subgroups =
        lists(extensions, count, VK_EXT_SUBGROUP_SIZE_CONTROL_EXTENSION_NAME) &&
        has_full_subgroups(vk, adapter);
    adapter->compute_units = count_units(vk, adapter, extensions, count);
    free(extensions);
    *card = identify(vk, adapter, has_address);

    VkPhysicalDeviceDriverProperties names = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_DRIVER_PROPERTIES};
    VkPhysicalDeviceMaintenance3Properties sizes = {
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_3_PROPERTIES, names_driver ? &names : NULL,
        .maxMemoryAllocationSize = GUARANTEED_ALLOCATION_BYTES};
    uint32_t version = adapter->properties.apiVersion;
    read_properties(vk, adapter, &sizes);
    adapter->max_allocation_bytes = sizes.maxMemoryAllocationSize < INT64_MAX
                                        ? (int64_t)sizes.maxMemoryAllocationSize
                                        : INT64_MAX;
    snprintf(driver->text, sizeof driver->text, "Vulkan %u.%u", VK_API_VERSION_MAJOR(version),
             VK_API_VERSION_MINOR(version));
    if (names.driverName[0] != '\0') {
        bt_text_append(driver->text, sizeof driver->text, ", %s %s", names.driverName,
                       names.driverInfo);
    }
    return BERTH_OK;
}

static berth_device_kind kind_of(VkPhysicalDeviceType type) {
    switch (type) {
    case VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU:
        return BERTH_DEVICE_DISCRETE_GPU;
    case VK_PHYSICAL_DEVICE_TYPE_CPU:
        return BERTH_DEVICE_SOFTWARE;
    default:
        return BERTH_DEVICE_INTEGRATED_GPU;
    }
}

static berth_status report_adapter(const vulkan_api *vk, vulkan_adapter *adapter, int index,
                                   device_survey *survey, bt_error *error) {
    vk->GetPhysicalDeviceProperties(adapter->handle, &adapter->properties);
    vk->GetPhysicalDeviceMemoryProperties(adapter->handle, &adapter->memory);
    const VkPhysicalDeviceProperties *properties = &adapter->properties;
    adapter->kind = kind_of(properties->deviceType);
    short_text driver;
    card_identity card;
    TRY(read_details(vk, adapter, &driver, &card, error));
    berth_device_info info = {
        .name = properties->deviceName, .driver = driver.text, .kind = adapter->kind};
    if (!choose_queue(vk, adapter) ||
        properties->limits.maxPerStageDescriptorStorageBuffers < MAX_BINDINGS) {
        short_text cause;
        snprintf(cause.text, sizeof cause.text,
                 "%.100s lacks a compute queue, or %d storage buffers in a shader",
                 properties->deviceName, MAX_BINDINGS);
        return bt_survey_reject_gpu(survey, info.kind, &card, cause.text,
                                    "try a newer driver, or OpenCL");
    }
    for (uint32_t i = 0; i < adapter->memory.memoryHeapCount; i++) {
        const VkMemoryHeap *heap = &adapter->memory.memoryHeaps[i];
        if ((heap->flags & VK_MEMORY_HEAP_DEVICE_LOCAL_BIT) != 0 &&
            heap->size > info.memory_bytes) {
            info.memory_bytes = heap->size;
        }
    }
    return bt_survey_add_gpu(survey, index, &info, &card);
}

static berth_status report_adapters(vulkan_driver *self, device_survey *survey, bt_error *error) {
    enum { MAX_ADAPTERS = 64 };
    VkPhysicalDevice handles[MAX_ADAPTERS];
    uint32_t count = MAX_ADAPTERS;
    if (self->vk.EnumeratePhysicalDevices(self->instance, &count, handles) < 0 || count == 0) {
        return bt_survey_add_problem(survey, PROBLEM_NO_DEVICE,
                                     "the installed Vulkan drivers found no device",
                                     install_driver);
    }
    self->adapters = calloc(count, sizeof *self->adapters);
    if (self->adapters == NULL) {
        return FAIL_MEMORY(error);
    }
    for (uint32_t i = 0; i < count; i++) {
        self->adapters[i].handle = handles[i];
        TRY(report_adapter(&self->vk, &self->adapters[i], (int)i, survey, error));
    }
    return BERTH_OK;
}

#define LOAD_FUNCTION(name) self->vk.name = (PFN_vk##name)find(self->instance, "vk" #name);

static berth_status start_driver(vulkan_driver *self, device_survey *survey, bt_error *error) {
    static const char *const names[] = {LOADER, "libvulkan.1.dylib", NULL};
    void *library = bt_os_open_library(names);
    PFN_vkGetInstanceProcAddr find = NULL;
    if (library == NULL || !bt_os_find_function(library, "vkGetInstanceProcAddr", &find)) {
        short_text remedy;
        snprintf(remedy.text, sizeof remedy.text, INSTALL_LOADER "%s", install_driver);
        return bt_survey_add_problem(survey, PROBLEM_NO_LOADER,
                                     "the Vulkan loader, " LOADER ", is not installed",
                                     remedy.text);
    }
    VkResult result = create_instance(find, &self->instance);
    if (result != VK_SUCCESS) {
        self->instance = VK_NULL_HANDLE;
        return bt_survey_add_problem(survey, PROBLEM_NO_DRIVER,
                                     result == VK_ERROR_INCOMPATIBLE_DRIVER
                                         ? "the Vulkan loader found no driver"
                                         : bt_vulkan_result_text(result),
                                     install_driver);
    }
    VULKAN_FUNCTIONS(LOAD_FUNCTION)
    LOAD_FUNCTION(GetPhysicalDeviceProperties2)
    LOAD_FUNCTION(GetPhysicalDeviceFeatures2)
    LOAD_FUNCTION(GetPhysicalDeviceMemoryProperties2)
    return report_adapters(self, survey, error);
}

berth_status bt_vulkan_load(const backend_settings *settings, device_survey *survey, void **driver,
                            bt_error *error) {
    (void)settings;
    *driver = calloc(1, sizeof(vulkan_driver));
    if (*driver == NULL) {
        return FAIL_MEMORY(error);
    }
    return start_driver(*driver, survey, error);
}

void bt_vulkan_unload(void *driver) {
    vulkan_driver *self = driver;
    if (self->instance != VK_NULL_HANDLE) {
        self->vk.DestroyInstance(self->instance, NULL);
    }
    free(self->adapters);
    free(self);
}
