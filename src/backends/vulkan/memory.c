/* Buffers on the device, and the staging buffer through which every copy passes.
 *
 * Tensors are never mapped, even where memory is shared with the host. Reading mapped device
 * memory runs at tens of MB/s, and with one path the code that a discrete card needs is the code
 * that every test runs.
 */
#include <stdlib.h>

#include "backends/vulkan/internal.h"
#include "base/numbers.h"

/* Of the device's own heap that has the most. A budget leaves out what other processes hold. */
static int64_t budget_left(const vulkan_api *vk, const vulkan_adapter *adapter) {
    if (!adapter->reports_budget || vk->GetPhysicalDeviceMemoryProperties2 == NULL ||
        adapter->properties.apiVersion < VK_API_VERSION_1_1) {
        return UNKNOWN_BYTES;
    }
    VkPhysicalDeviceMemoryBudgetPropertiesEXT heaps = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_BUDGET_PROPERTIES_EXT};
    VkPhysicalDeviceMemoryProperties2 all = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_PROPERTIES_2,
                                             .pNext = &heaps};
    vk->GetPhysicalDeviceMemoryProperties2(adapter->handle, &all);
    int64_t most = 0;
    for (uint32_t i = 0; i < adapter->memory.memoryHeapCount; i++) {
        if ((adapter->memory.memoryHeaps[i].flags & VK_MEMORY_HEAP_DEVICE_LOCAL_BIT) != 0) {
            most = max_of(most, (int64_t)(heaps.heapBudget[i] - heaps.heapUsage[i]));
        }
    }
    return most;
}

int64_t bt_vulkan_free_bytes(void *driver, int index, const backend_settings *settings) {
    (void)settings;
    const vulkan_driver *owner = driver;
    const vulkan_adapter *adapter = &owner->adapters[index];
    return min_of(budget_left(&owner->vk, adapter), adapter->kind == BERTH_DEVICE_DISCRETE_GPU
                                                        ? UNKNOWN_BYTES
                                                        : bt_host_free_bytes(""));
}

/* Types are ordered so that the first match has the fewest flags beyond those asked for. */
static uint32_t find_memory_type(const vulkan_device *self, uint32_t allowed,
                                 VkMemoryPropertyFlags flags) {
    const VkPhysicalDeviceMemoryProperties *memory = &self->adapter->memory;
    for (uint32_t i = 0; i < memory->memoryTypeCount; i++) {
        if ((allowed & (1U << i)) != 0 && (memory->memoryTypes[i].propertyFlags & flags) == flags) {
            return i;
        }
    }
    return UINT32_MAX;
}

static berth_status allocate(vulkan_device *self, int64_t bytes, VkMemoryPropertyFlags required,
                             VkMemoryPropertyFlags preferred, vulkan_buffer *buffer,
                             bt_error *error) {
    VkBufferCreateInfo info = {VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, .size = (VkDeviceSize)bytes,
                               .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT |
                                        VK_BUFFER_USAGE_TRANSFER_SRC_BIT |
                                        VK_BUFFER_USAGE_TRANSFER_DST_BIT};
    VK_TRY(CreateBuffer, self->handle, &info, NULL, &buffer->handle);
    VkMemoryRequirements needs;
    self->vk->GetBufferMemoryRequirements(self->handle, buffer->handle, &needs);
    uint32_t type = find_memory_type(self, needs.memoryTypeBits, required | preferred);
    if (type == UINT32_MAX) {
        type = find_memory_type(self, needs.memoryTypeBits, required);
    }
    if (type == UINT32_MAX) {
        return FAIL(error, BERTH_ERROR_DEVICE, "the driver offers no suitable type of memory");
    }
    const VkPhysicalDeviceMemoryProperties *memory = &self->adapter->memory;
    if (needs.size > memory->memoryHeaps[memory->memoryTypes[type].heapIndex].size) {
        return FAIL(error, BERTH_ERROR_MEMORY, "that is more than all its memory");
    }
    VkMemoryAllocateInfo allocation = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
                                       .allocationSize = needs.size, .memoryTypeIndex = type};
    VK_TRY(AllocateMemory, self->handle, &allocation, NULL, &buffer->memory);
    VK_TRY(BindBufferMemory, self->handle, buffer->handle, buffer->memory, 0);
    return BERTH_OK;
}

static void release(const vulkan_device *self, const vulkan_buffer *buffer) {
    self->vk->DestroyBuffer(self->handle, buffer->handle, NULL);
    self->vk->FreeMemory(self->handle, buffer->memory, NULL);
}

berth_status bt_vulkan_create_buffer(void *device, int64_t bytes, void **buffer, bt_error *error) {
    *buffer = calloc(1, sizeof(vulkan_buffer));
    if (*buffer == NULL) {
        return FAIL_MEMORY(error);
    }
    return allocate(device, bytes, VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT, 0, *buffer, error);
}

void bt_vulkan_destroy_buffer(void *device, void *buffer) {
    release(device, buffer);
    free(buffer);
}

berth_status bt_vulkan_create_staging(vulkan_device *self, int64_t bytes, bt_error *error) {
    TRY(allocate(self, bytes, VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT,
                 VK_MEMORY_PROPERTY_HOST_CACHED_BIT, &self->staging, error));
    void *mapped = NULL;
    VK_TRY(MapMemory, self->handle, self->staging.memory, 0, VK_WHOLE_SIZE, 0, &mapped);
    self->staging_memory = mapped;
    self->staging_bytes = bytes;
    return BERTH_OK;
}

void bt_vulkan_destroy_staging(vulkan_device *self) {
    release(self, &self->staging);
}
