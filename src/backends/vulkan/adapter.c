/* Asks a Vulkan driver what a device is and what it can do. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "backends/gpu/units.h"
#include "backends/vulkan/internal.h"

/* Every device allows an allocation of this size. */
enum { GUARANTEED_ALLOCATION_BYTES = 1 << 30, MAX_QUEUE_FAMILIES = 16 };

static bool lists(const VkExtensionProperties *extensions, uint32_t count, const char *name) {
    for (uint32_t i = 0; i < count; i++) {
        if (strcmp(extensions[i].extensionName, name) == 0) {
            return true;
        }
    }
    return false;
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

static void read_subgroups(const vulkan_api *vk, vulkan_adapter *adapter) {
    VkPhysicalDeviceSubgroupProperties subgroups = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_PROPERTIES};
    read_properties(vk, adapter, &subgroups);
    if ((subgroups.supportedStages & VK_SHADER_STAGE_COMPUTE_BIT) == 0 ||
        (subgroups.supportedOperations & VK_SUBGROUP_FEATURE_SHUFFLE_BIT) == 0 ||
        subgroups.subgroupSize > MIN_GROUP_THREADS || vk->GetPhysicalDeviceFeatures2 == NULL) {
        return;
    }
    VkPhysicalDeviceSubgroupSizeControlFeaturesEXT control = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_FEATURES_EXT};
    VkPhysicalDeviceFeatures2 all = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2,
                                     .pNext = &control};
    vk->GetPhysicalDeviceFeatures2(adapter->handle, &all);
    adapter->full_subgroups = control.computeFullSubgroups;
    adapter->varies_subgroups = control.subgroupSizeControl;
}

static int64_t count_units(const vulkan_api *vk, const vulkan_adapter *adapter,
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
    const VkPhysicalDeviceProperties *device = &adapter->properties;
    uint32_t told = amd.activeComputeUnitCount + nvidia.shaderSMCount;
    return told > 0 ? told
                    : bt_gpu_guess_units(adapter->kind, device->vendorID, device->deviceID,
                                         device->deviceName);
}

/* Drivers trust a pipeline cache, so all that could make one foreign is in this. */
static uint64_t identify_compiler(const VkPhysicalDeviceProperties *device) {
    const uint32_t numbers[] = {device->vendorID, device->deviceID, device->driverVersion,
                                sizeof(void *)};
    uint64_t hash = bt_hash(bt_hash_text(HASH_START, device->deviceName), numbers, sizeof numbers);
    return bt_hash(hash, device->pipelineCacheUUID, sizeof device->pipelineCacheUUID);
}

/* Reads what takes an extension or Vulkan 1.1 to ask for. */
static berth_status read_details(const vulkan_api *vk, vulkan_adapter *adapter,
                                 VkPhysicalDeviceDriverProperties *names, card_identity *card,
                                 bt_error *error) {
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
    if (lists(extensions, count, VK_EXT_SUBGROUP_SIZE_CONTROL_EXTENSION_NAME)) {
        read_subgroups(vk, adapter);
    }
    adapter->compute_units = count_units(vk, adapter, extensions, count);
    free(extensions);
    *card = identify(vk, adapter, has_address);

    VkPhysicalDeviceMaintenance3Properties sizes = {
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_3_PROPERTIES, names_driver ? names : NULL,
        .maxMemoryAllocationSize = GUARANTEED_ALLOCATION_BYTES};
    read_properties(vk, adapter, &sizes);
    adapter->max_allocation_bytes = sizes.maxMemoryAllocationSize < INT64_MAX
                                        ? (int64_t)sizes.maxMemoryAllocationSize
                                        : INT64_MAX;
    return BERTH_OK;
}

static short_text describe_driver(uint32_t version, const VkPhysicalDeviceDriverProperties *names) {
    short_text driver;
    snprintf(driver.text, sizeof driver.text, "Vulkan %u.%u", VK_API_VERSION_MAJOR(version),
             VK_API_VERSION_MINOR(version));
    if (names->driverName[0] != '\0') {
        bt_text_append(driver.text, sizeof driver.text, ", %s %s", names->driverName,
                       names->driverInfo);
    }
    return driver;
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

berth_status bt_vulkan_report_adapter(const vulkan_api *vk, vulkan_adapter *adapter, int index,
                                      device_enumeration *enumeration, bt_error *error) {
    vk->GetPhysicalDeviceProperties(adapter->handle, &adapter->properties);
    vk->GetPhysicalDeviceMemoryProperties(adapter->handle, &adapter->memory);
    const VkPhysicalDeviceProperties *properties = &adapter->properties;
    adapter->kind = kind_of(properties->deviceType);
    VkPhysicalDeviceDriverProperties names = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_DRIVER_PROPERTIES};
    card_identity card;
    TRY(read_details(vk, adapter, &names, &card, error));
    quirk_set quirks = bt_gpu_find_quirks(&(gpu_driver){
        VULKAN_BACKEND, adapter->kind, properties->vendorID, names.driverName, names.driverInfo});
    adapter->workarounds = quirks.workarounds;
    adapter->compiler = identify_compiler(properties);
    short_text driver = describe_driver(properties->apiVersion, &names);
    berth_device_info info = {.name = properties->deviceName,
                              .driver = driver.text,
                              .memory_bytes = (uint64_t)bt_vulkan_memory_bytes(adapter),
                              .kind = adapter->kind,
                              .workarounds = quirks.reasons};
    if (!choose_queue(vk, adapter) ||
        properties->limits.maxPerStageDescriptorStorageBuffers < MAX_BINDINGS) {
        short_text cause;
        snprintf(cause.text, sizeof cause.text,
                 "%.100s lacks a compute queue, or %d storage buffers in a shader",
                 properties->deviceName, MAX_BINDINGS);
        return bt_enumeration_reject_gpu(enumeration, info.kind, &card, cause.text,
                                         "try a newer driver, or OpenCL");
    }
    return bt_enumeration_add_gpu(enumeration, index, &info, &card,
                                  bt_vulkan_hash_kernels(adapter->compiler));
}
