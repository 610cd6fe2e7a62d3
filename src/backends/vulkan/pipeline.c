/* Compiles each variant of a kernel when it is first needed, and keeps it for the device.
 *
 * On disk each has a pipeline cache of its own. So a process reads only what its model needs,
 * two processes have nothing to merge, and what is no longer used ages out. */
#include <stdlib.h>

#include "backends/vulkan/internal.h"

#include "spirv_kernels.h"

/* The constant from which shaders/prelude_vulkan.glsl takes the size of a group. */
enum { GROUP_SIZE_CONSTANT = 15 };

#define SPIRV_ENTRY(NAME, name) [KERNEL_##NAME] = {spirv_##name, sizeof spirv_##name},

static const struct {
    const uint32_t *words;
    size_t bytes;
} modules[KERNEL_COUNT] = {KERNEL_LIST(SPIRV_ENTRY)};

/* All kernels share one layout. One that needs fewer bindings leaves the rest unwritten. */
berth_status bt_vulkan_create_layouts(vulkan_device *self, bt_error *error) {
    VkDescriptorSetLayoutBinding bindings[MAX_BINDINGS];
    for (uint32_t i = 0; i < MAX_BINDINGS; i++) {
        bindings[i] = (VkDescriptorSetLayoutBinding){i, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 1,
                                                     VK_SHADER_STAGE_COMPUTE_BIT, NULL};
    }
    VkDescriptorSetLayoutCreateInfo set = {VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
                                           .bindingCount = MAX_BINDINGS, .pBindings = bindings};
    VK_TRY(CreateDescriptorSetLayout, self->handle, &set, NULL, &self->set_layout);
    VkPushConstantRange range = {VK_SHADER_STAGE_COMPUTE_BIT, 0, MAX_PARAMETER_BYTES};
    VkPipelineLayoutCreateInfo layout = {VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                         .setLayoutCount = 1, .pSetLayouts = &self->set_layout,
                                         .pushConstantRangeCount = 1,
                                         .pPushConstantRanges = &range};
    VK_TRY(CreatePipelineLayout, self->handle, &layout, NULL, &self->pipeline_layout);
    return BERTH_OK;
}

static berth_status compile(const vulkan_device *self, const gpu_variant *variant,
                            VkPipelineCache cache, VkPipeline *pipeline, bt_error *error) {
    VkSpecializationMapEntry entries[MAX_CONSTANTS + 1];
    for (uint32_t i = 0; i < MAX_CONSTANTS; i++) {
        entries[i] =
            (VkSpecializationMapEntry){i, i * (uint32_t)sizeof(uint32_t), sizeof(uint32_t)};
    }
    entries[MAX_CONSTANTS] = (VkSpecializationMapEntry){GROUP_SIZE_CONSTANT, 0, sizeof(uint32_t)};
    VkSpecializationInfo constants = {MAX_CONSTANTS + 1, entries, sizeof variant->constants,
                                      variant->constants};
    VkShaderModuleCreateInfo code = {VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                                     .codeSize = modules[variant->kernel].bytes,
                                     .pCode = modules[variant->kernel].words};
    VkComputePipelineCreateInfo info = {
        VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
        .stage = {VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                  .stage = VK_SHADER_STAGE_COMPUTE_BIT, .pName = "main",
                  .pSpecializationInfo = &constants},
        .layout = self->pipeline_layout};
    if (variant->kernel == KERNEL_TASKS_SUBGROUPS) {
        info.stage.flags = VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT_EXT;
    }
    VK_TRY(CreateShaderModule, self->handle, &code, NULL, &info.stage.module);
    VkResult result =
        self->vk->CreateComputePipelines(self->handle, cache, 1, &info, NULL, pipeline);
    self->vk->DestroyShaderModule(self->handle, info.stage.module, NULL);
    return bt_vulkan_check(result, "vkCreateComputePipelines", error);
}

/* Drivers trust what they are given, so all that could make it foreign is in its key. */
static uint64_t cache_key(const vulkan_device *self, const gpu_variant *variant) {
    const VkPhysicalDeviceProperties *device = &self->adapter->properties;
    const uint32_t numbers[] = {device->vendorID, device->deviceID, device->driverVersion,
                                sizeof(void *)};
    uint64_t hash = bt_hash(bt_hash_text(HASH_START, device->deviceName), numbers, sizeof numbers);
    hash = bt_hash(hash, device->pipelineCacheUUID, sizeof device->pipelineCacheUUID);
    hash = bt_hash(hash, modules[variant->kernel].words, modules[variant->kernel].bytes);
    return bt_hash(hash, variant->constants, sizeof variant->constants);
}

/* A driver that could not use what was `loaded` has compiled anew, which changes the size. */
static void store(const vulkan_device *self, VkPipelineCache cache, uint64_t key, size_t loaded) {
    size_t bytes = 0;
    bool is_new = self->vk->GetPipelineCacheData(self->handle, cache, &bytes, NULL) == VK_SUCCESS &&
                  bytes > 0 && bytes != loaded;
    void *data = is_new ? calloc(bytes, 1) : NULL;
    if (data != NULL &&
        self->vk->GetPipelineCacheData(self->handle, cache, &bytes, data) == VK_SUCCESS) {
        bt_shelf_store(self->compiled, key, data, bytes);
    }
    free(data);
}

static berth_status compile_with_cache(const vulkan_device *self, const gpu_variant *variant,
                                       VkPipeline *pipeline, bt_error *error) {
    if (self->compiled.folder == NULL) {
        return compile(self, variant, VK_NULL_HANDLE, pipeline, error);
    }
    uint64_t key = cache_key(self, variant);
    size_t bytes = 0;
    void *data = bt_shelf_load(self->compiled, key, &bytes);
    VkPipelineCacheCreateInfo info = {VK_STRUCTURE_TYPE_PIPELINE_CACHE_CREATE_INFO,
                                      .initialDataSize = bytes, .pInitialData = data};
    VkPipelineCache cache = VK_NULL_HANDLE;
    if (self->vk->CreatePipelineCache(self->handle, &info, NULL, &cache) != VK_SUCCESS) {
        cache = VK_NULL_HANDLE;
    }
    berth_status status = compile(self, variant, cache, pipeline, error);
    if (status == BERTH_OK && cache != VK_NULL_HANDLE) {
        store(self, cache, key, bytes);
    }
    self->vk->DestroyPipelineCache(self->handle, cache, NULL);
    free(data);
    return status;
}

berth_status bt_vulkan_pipeline(vulkan_device *self, const gpu_variant *variant,
                                VkPipeline *pipeline, bt_error *error) {
    for (size_t i = 0; i < self->pipelines.count; i++) {
        if (bt_gpu_same_variant(&self->pipelines.items[i].variant, variant)) {
            *pipeline = self->pipelines.items[i].handle;
            return BERTH_OK;
        }
    }
    berth_status status = compile_with_cache(self, variant, pipeline, error);
    if (status != BERTH_OK) {
        bt_error_prefix(error, "the kernel %s", bt_gpu_kernel_name(variant->kernel));
        return status;
    }
    if (!LIST_PUSH(self->pipelines, ((vulkan_pipeline){*variant, *pipeline}))) {
        self->vk->DestroyPipeline(self->handle, *pipeline, NULL);
        return FAIL_MEMORY(error);
    }
    return BERTH_OK;
}

void bt_vulkan_destroy_pipelines(vulkan_device *self) {
    for (size_t i = 0; i < self->pipelines.count; i++) {
        self->vk->DestroyPipeline(self->handle, self->pipelines.items[i].handle, NULL);
    }
    free(self->pipelines.items);
    self->vk->DestroyPipelineLayout(self->handle, self->pipeline_layout, NULL);
    self->vk->DestroyDescriptorSetLayout(self->handle, self->set_layout, NULL);
}
