/* The Vulkan backend's state, and the functions that its files give to the vtable. */
#ifndef BERTH_BACKENDS_VULKAN_INTERNAL_H
#define BERTH_BACKENDS_VULKAN_INTERNAL_H

#define VK_NO_PROTOTYPES
#include <vulkan/vulkan.h>

#include "backends/gpu/device.h"

/* Every function that Berth calls on an instance or a device, all of them in Vulkan 1.0. */
#define VULKAN_FUNCTIONS(X) \
    X(DestroyInstance) \
    X(EnumeratePhysicalDevices) \
    X(EnumerateDeviceExtensionProperties) \
    X(GetPhysicalDeviceProperties) \
    X(GetPhysicalDeviceMemoryProperties) \
    X(GetPhysicalDeviceQueueFamilyProperties) \
    X(CreateDevice) \
    X(DestroyDevice) \
    X(GetDeviceQueue) \
    X(DeviceWaitIdle) \
    X(CreateBuffer) \
    X(DestroyBuffer) \
    X(GetBufferMemoryRequirements) \
    X(AllocateMemory) \
    X(FreeMemory) \
    X(BindBufferMemory) \
    X(MapMemory) \
    X(FlushMappedMemoryRanges) \
    X(InvalidateMappedMemoryRanges) \
    X(CreateShaderModule) \
    X(DestroyShaderModule) \
    X(CreateDescriptorSetLayout) \
    X(DestroyDescriptorSetLayout) \
    X(CreatePipelineLayout) \
    X(DestroyPipelineLayout) \
    X(CreatePipelineCache) \
    X(GetPipelineCacheData) \
    X(DestroyPipelineCache) \
    X(CreateComputePipelines) \
    X(DestroyPipeline) \
    X(CreateDescriptorPool) \
    X(DestroyDescriptorPool) \
    X(AllocateDescriptorSets) \
    X(UpdateDescriptorSets) \
    X(CreateCommandPool) \
    X(DestroyCommandPool) \
    X(AllocateCommandBuffers) \
    X(BeginCommandBuffer) \
    X(EndCommandBuffer) \
    X(CmdBindPipeline) \
    X(CmdBindDescriptorSets) \
    X(CmdPushConstants) \
    X(CmdDispatch) \
    X(CmdPipelineBarrier) \
    X(CmdCopyBuffer) \
    X(CmdFillBuffer) \
    X(CmdUpdateBuffer) \
    X(CmdResetQueryPool) \
    X(CmdWriteTimestamp) \
    X(CreateQueryPool) \
    X(DestroyQueryPool) \
    X(GetQueryPoolResults) \
    X(CreateFence) \
    X(DestroyFence) \
    X(ResetFences) \
    X(WaitForFences) \
    X(QueueSubmit)

#define VULKAN_POINTER(name) PFN_vk##name name;

typedef struct {
    VULKAN_FUNCTIONS(VULKAN_POINTER)
    VULKAN_POINTER(GetPhysicalDeviceProperties2) /* These are NULL before Vulkan 1.1. */
    VULKAN_POINTER(GetPhysicalDeviceMemoryProperties2)
    VULKAN_POINTER(GetPhysicalDeviceFeatures2)
} vulkan_api;

/* What is known of a device before it is opened. */
typedef struct {
    VkPhysicalDevice handle;
    VkPhysicalDeviceProperties properties;
    VkPhysicalDeviceMemoryProperties memory;
    berth_device_kind kind;
    int64_t max_allocation_bytes;
    int64_t compute_units;
    uint32_t workarounds;
    uint64_t compiler; /* Tells the device and its driver from any other. */
    uint32_t queue_family;
    uint32_t timestamp_bits;
    bool portability_subset;
    bool reports_budget;
    bool full_subgroups;   /* Whether it has shuffles, and can be asked to fill each subgroup. */
    bool varies_subgroups; /* Whether it can be let choose their width. */
} vulkan_adapter;

typedef struct {
    vulkan_api vk;
    VkInstance instance;
    vulkan_adapter *adapters;
    char complaints[640]; /* The loader's, while it looked for drivers. */
} vulkan_driver;

typedef struct {
    VkBuffer handle;
    VkDeviceMemory memory;
} vulkan_buffer;

/* What one ticket uses while it is in flight. */
typedef struct {
    ticket number; /* 0 when it is free. */
    VkFence fence;
    VkCommandBuffer copy_commands;
    void *download_to;  /* If set, gets the `staged` bytes once the fence is signalled. */
    buffer_span staged; /* It has no bytes unless the ticket is a copy's. */
} vulkan_flight;

typedef struct {
    gpu_device gpu;
    const vulkan_api *vk;
    const vulkan_adapter *adapter;
    bool timestamps;
    VkDevice handle;
    VkQueue queue;

    VkDescriptorSetLayout set_layout;
    VkPipelineLayout pipeline_layout;

    VkCommandPool copy_pool;
    vulkan_flight flights[MAX_TICKETS_IN_FLIGHT];
    vulkan_buffer staging;
    char *staging_memory;
    int64_t staging_bytes;
    int64_t staging_used;
} vulkan_device;

/* result.c */
const char *bt_vulkan_result_text(VkResult result);
berth_status bt_vulkan_check(VkResult result, const char *call, bt_error *error);

/* Calls vk<name> through `self->vk`, and returns from the caller if it fails. */
#define VK_TRY(name, ...) TRY(bt_vulkan_check(self->vk->name(__VA_ARGS__), "vk" #name, error))

/* instance.c */
berth_status bt_vulkan_load(const backend_settings *settings, device_enumeration *enumeration,
                            void **driver, bt_error *error);
void bt_vulkan_unload(void *driver);

/* adapter.c: fills in an adapter that has only its handle, and reports it. */
berth_status bt_vulkan_report_adapter(const vulkan_api *vk, vulkan_adapter *adapter, int index,
                                      device_enumeration *enumeration, bt_error *error);

/* memory.c */
int64_t bt_vulkan_memory_bytes(const vulkan_adapter *adapter);
int64_t bt_vulkan_free_bytes(void *driver, int index, const backend_settings *settings);
berth_status bt_vulkan_create_buffer(void *device, int64_t bytes, void **buffer, bt_error *error);
void bt_vulkan_destroy_buffer(void *device, void *buffer);
berth_status bt_vulkan_create_staging(vulkan_device *self, int64_t bytes, bt_error *error);
void bt_vulkan_destroy_staging(vulkan_device *self);

/* pipeline.c */
berth_status bt_vulkan_create_layouts(vulkan_device *self, bt_error *error);
berth_status bt_vulkan_compile(const gpu_device *device, gpu_program *program, bt_error *error);
VkPipeline bt_vulkan_pipeline(const gpu_program *program);
void bt_vulkan_destroy_pipelines(vulkan_device *self);

/* A hash of all the kernels, after `seed`. */
uint64_t bt_vulkan_hash_kernels(uint64_t seed);

/* queue.c */
berth_status bt_vulkan_create_queue(vulkan_device *self, bt_error *error);
void bt_vulkan_destroy_queue(vulkan_device *self);
berth_status bt_vulkan_copy(void *device, copy_direction direction, buffer_span span, void *host,
                            ticket number, bt_error *error);
berth_status bt_vulkan_wait(void *device, ticket number, double timeout, bool *done,
                            bt_error *error);
berth_status bt_vulkan_queue_commands(vulkan_device *self, const VkCommandBuffer *commands,
                                      uint32_t count, ticket number, bt_error *error);

/* Queues one command buffer. The next ticket covers it, since a fence waits for all that was queued
 * before it. */
berth_status bt_vulkan_queue_unticketed(const vulkan_device *self, const VkCommandBuffer *commands,
                                        VkFence fence, bt_error *error);

/* Begins a command buffer with a barrier against all that was queued before it. */
berth_status bt_vulkan_begin(const vulkan_device *self, VkCommandBuffer commands,
                             VkCommandBufferUsageFlags usage, bt_error *error);

/* segment.c */

/* Under COMMAND_RING. With three, the device has work while the host waits for the oldest. */
enum { RING_LENGTH = 3 };

typedef struct {
    VkPipeline pipeline;
    VkDescriptorSet set;
} dispatch_state;

typedef struct {
    region memory;
    gpu_schedule schedule;
    void *table;
    bool table_awaits_upload;
    dispatch_state *states;
    VkDescriptorPool descriptors;
    VkCommandPool pool;
    uint32_t submissions;    /* In one run. */
    VkCommandBuffer *upload; /* These four are one list. */
    VkCommandBuffer *idle;
    VkCommandBuffer *plain; /* A run, or RING_LENGTH copies of it. */
    VkCommandBuffer *timed;
    VkFence ring[RING_LENGTH]; /* Each is signalled unless its copy is pending. */
    size_t next_in_ring;
    VkQueryPool timestamps;
    uint64_t *ticks;
    double *seconds; /* By dispatch. */
} vulkan_segment;

berth_status bt_vulkan_create_segment(void *device, const bound_operation *ops, size_t count,
                                      void **segment, int64_t *dispatches, bt_error *error);
void bt_vulkan_destroy_segment(void *device, void *segment);

/* replay.c */
berth_status bt_vulkan_submit(void *device, void *segment, int repeats, bool timed, ticket number,
                              bt_error *error);
berth_status bt_vulkan_read_timings(void *device, void *segment, double *seconds, bt_error *error);

#endif
