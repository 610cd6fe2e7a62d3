/* Opens and closes a Vulkan device, and gathers the backend's vtable. */
#include <stdio.h>
#include <stdlib.h>

#include "backends/vulkan/internal.h"
#include "base/numbers.h"

/* Large enough that a chunk's copy outlasts its submission and wait many times over. */
enum { STAGING_BYTES = 8 << 20 };

static gpu_limits reported_limits(const vulkan_adapter *adapter) {
    const VkPhysicalDeviceLimits *limits = &adapter->properties.limits;
    const uint32_t *groups = limits->maxComputeWorkGroupCount;
    return (gpu_limits){
        .max_threads =
            min_of(limits->maxComputeWorkGroupInvocations, limits->maxComputeWorkGroupSize[0]),
        .max_shared_bytes = limits->maxComputeSharedMemorySize,
        .max_groups = min_of(groups[0], min_of(groups[1], groups[2])),
        .max_binding_bytes = limits->maxStorageBufferRange,
        .compute_units = adapter->compute_units,
        .workarounds = adapter->workarounds,
        .subgroups = adapter->full_subgroups,
    };
}

static berth_status create_device(vulkan_device *self, bt_error *error) {
    const vulkan_adapter *adapter = self->adapter;
    const float priority = 0.5F;
    const char *extensions[2];
    uint32_t extension_count = 0;
    if (adapter->portability_subset) {
        extensions[extension_count++] = "VK_KHR_portability_subset";
    }
    if (adapter->full_subgroups) {
        extensions[extension_count++] = VK_EXT_SUBGROUP_SIZE_CONTROL_EXTENSION_NAME;
    }
    VkPhysicalDeviceSubgroupSizeControlFeaturesEXT subgroups = {
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_FEATURES_EXT,
        .subgroupSizeControl = works_around(&self->gpu, VARYING_SUBGROUPS),
        .computeFullSubgroups = VK_TRUE};
    VkDeviceQueueCreateInfo queue = {VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                     .queueFamilyIndex = adapter->queue_family, .queueCount = 1,
                                     .pQueuePriorities = &priority};
    VkDeviceCreateInfo info = {VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                               .pNext = adapter->full_subgroups ? &subgroups : NULL,
                               .queueCreateInfoCount = 1,
                               .pQueueCreateInfos = &queue,
                               .enabledExtensionCount = extension_count,
                               .ppEnabledExtensionNames = extensions};
    VK_TRY(CreateDevice, adapter->handle, &info, NULL, &self->handle);
    return BERTH_OK;
}

static berth_status open_device(void *driver, int index, const backend_settings *settings,
                                void **device, device_capabilities *capabilities, bt_error *error) {
    const vulkan_driver *owner = driver;
    const test_switches *switches = &settings->switches;
    vulkan_device *self = calloc(1, sizeof *self);
    *device = self;
    if (self == NULL) {
        return FAIL_MEMORY(error);
    }
    self->vk = &owner->vk;
    self->adapter = &owner->adapters[index];
    self->gpu = (gpu_device){
        .settings = settings,
        .limits = bt_gpu_limits(reported_limits(self->adapter), self->adapter->kind, switches),
        .compile = bt_vulkan_compile};
    snprintf(self->gpu.id, sizeof self->gpu.id, "vulkan:%d", index);
    if (!self->adapter->varies_subgroups) {
        self->gpu.limits.workarounds &= ~(uint32_t)VARYING_SUBGROUPS;
    }
    self->timestamps =
        self->adapter->timestamp_bits > 0 && !works_around(&self->gpu, NO_TIMESTAMPS);
    int64_t staging_bytes =
        switches->limits.staging_bytes > 0 ? switches->limits.staging_bytes : STAGING_BYTES;
    *capabilities = (device_capabilities){.max_buffer_bytes = self->adapter->max_allocation_bytes,
                                          .max_queued_bytes = staging_bytes / 2,
                                          .device_timestamps = self->timestamps,
                                          .runs_formulas = true,
                                          .shares_dispatches = true};
    TRY(create_device(self, error));
    TRY(bt_vulkan_create_layouts(self, error));
    TRY(bt_vulkan_create_queue(self, error));
    return bt_vulkan_create_staging(self, staging_bytes, error);
}

static void close_device(void *device) {
    vulkan_device *self = device;
    if (self->handle != VK_NULL_HANDLE) {
        self->vk->DeviceWaitIdle(self->handle);
        bt_vulkan_destroy_staging(self);
        bt_vulkan_destroy_queue(self);
        bt_vulkan_destroy_pipelines(self);
        self->vk->DestroyDevice(self->handle, NULL);
    }
    free(self);
}

const backend bt_vulkan_backend = {
    .load = bt_vulkan_load,
    .unload = bt_vulkan_unload,
    .free_bytes = bt_vulkan_free_bytes,
    .open = open_device,
    .close = close_device,
    .create_buffer = bt_vulkan_create_buffer,
    .destroy_buffer = bt_vulkan_destroy_buffer,
    .copy = bt_vulkan_copy,
    .choose_kernel = bt_gpu_device_choose_kernel,
    .create_segment = bt_vulkan_create_segment,
    .destroy_segment = bt_vulkan_destroy_segment,
    .submit = bt_vulkan_submit,
    .wait = bt_vulkan_wait,
    .read_timings = bt_vulkan_read_timings,
};
