/* Compiles a variant of a kernel into a pipeline.
 *
 * On disk each has a pipeline cache of its own. So a process reads only what its model needs,
 * two processes have nothing to merge, and what is no longer used ages out. Threads share no cache
 * and no module either, which some drivers would lock and MoltenVK would race on. */
#include <stdlib.h>
#include <string.h>

#include "backends/vulkan/internal.h"
#include "backends/vulkan/spirv.h"

#include "spirv_kernels.h"

/* The constant from which shaders/prelude_vulkan.glsl takes the size of a group. */
enum { GROUP_SIZE_CONSTANT = 15 };

#define SPIRV_ENTRY(NAME, name) \
    [KERNEL_##NAME] = {{spirv_##name, COUNT_OF(spirv_##name)}, spirv_##name##_digest},

static const struct {
    packed_spirv code;
    uint64_t digest;
} modules[KERNEL_COUNT] = {KERNEL_LIST(SPIRV_ENTRY)};

static const packed_spirv instructions = {spirv_instructions, COUNT_OF(spirv_instructions)};
static const uint64_t instructions_digest = spirv_instructions_digest;

uint64_t bt_vulkan_hash_kernels(uint64_t seed) {
    seed = bt_hash(seed, &instructions_digest, sizeof instructions_digest);
    for (size_t i = 0; i < KERNEL_COUNT; i++) {
        seed = bt_hash(seed, &modules[i].digest, sizeof modules[i].digest);
    }
    return seed;
}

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

static berth_status create_module(const vulkan_device *self, const gpu_variant *variant,
                                  const uint32_t values[MAX_CONSTANTS + 1], VkShaderModule *module,
                                  bt_error *error) {
    spirv_writer kernel = bt_spirv_unpack(modules[variant->kernel].code);
    spirv_writer library = bt_spirv_unpack(instructions);
    spirv_writer made = {NULL};
    if (kernel.words != NULL && library.words != NULL) {
        made =
            bt_spirv_add_formulas((spirv_module){kernel.words, kernel.count},
                                  (spirv_module){library.words, library.count}, &variant->formulas);
    }
    free(kernel.words);
    free(library.words);
    if (made.words == NULL) {
        return FAIL_MEMORY(error);
    }
    if (works_around(&self->gpu, BAKED_CONSTANTS)) {
        bt_spirv_set_constants(&made, values, MAX_CONSTANTS + 1);
    }
    VkShaderModuleCreateInfo code = {VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                                     .codeSize = made.count * sizeof *made.words,
                                     .pCode = made.words};
    VkResult result = self->vk->CreateShaderModule(self->handle, &code, NULL, module);
    free(made.words);
    return bt_vulkan_check(result, "vkCreateShaderModule", error);
}

static VkPipelineShaderStageCreateFlags stage_flags(const vulkan_device *self, gpu_kernel kernel) {
    if (kernel != KERNEL_TASKS_SUBGROUPS) {
        return 0;
    }
    return VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT_EXT |
           (works_around(&self->gpu, VARYING_SUBGROUPS)
                ? VK_PIPELINE_SHADER_STAGE_CREATE_ALLOW_VARYING_SUBGROUP_SIZE_BIT_EXT
                : 0);
}

static berth_status compile(const vulkan_device *self, const gpu_variant *variant,
                            VkPipelineCache cache, VkPipeline *pipeline, bt_error *error) {
    uint32_t values[MAX_CONSTANTS + 1] = {[GROUP_SIZE_CONSTANT] = variant->constants[0]};
    memcpy(values, variant->constants, sizeof variant->constants);
    VkSpecializationMapEntry entries[COUNT_OF(values)];
    for (uint32_t i = 0; i < COUNT_OF(values); i++) {
        entries[i] = (VkSpecializationMapEntry){i, i * (uint32_t)sizeof *values, sizeof *values};
    }
    VkSpecializationInfo constants = {COUNT_OF(values), entries, sizeof values, values};
    VkComputePipelineCreateInfo info = {
        VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
        .stage = {VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                  .flags = stage_flags(self, variant->kernel), .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                  .pName = "main", .pSpecializationInfo = &constants},
        .layout = self->pipeline_layout};
    TRY(create_module(self, variant, values, &info.stage.module, error));
    VkResult result =
        self->vk->CreateComputePipelines(self->handle, cache, 1, &info, NULL, pipeline);
    self->vk->DestroyShaderModule(self->handle, info.stage.module, NULL);
    /* Vulkan has no result for a shader that does not compile, and some drivers say "memory". */
    return bt_vulkan_check(result, "vkCreateComputePipelines", error) == BERTH_OK
               ? BERTH_OK
               : (error->status = BERTH_ERROR_DEVICE);
}

static uint64_t cache_key(const vulkan_device *self, const gpu_variant *variant) {
    const uint64_t facts[] = {modules[variant->kernel].digest, instructions_digest,
                              stage_flags(self, variant->kernel),
                              works_around(&self->gpu, BAKED_CONSTANTS)};
    return bt_gpu_hash_variant(bt_hash(self->adapter->compiler, facts, sizeof facts), variant);
}

/* A driver that could not use what was `loaded` has compiled anew, which changes the size. */
static void store(const vulkan_device *self, VkPipelineCache cache, uint64_t key, size_t loaded) {
    size_t bytes = 0;
    bool is_new = self->vk->GetPipelineCacheData(self->handle, cache, &bytes, NULL) == VK_SUCCESS &&
                  bytes > 0 && bytes != loaded;
    void *data = is_new ? calloc(bytes, 1) : NULL;
    if (data != NULL &&
        self->vk->GetPipelineCacheData(self->handle, cache, &bytes, data) == VK_SUCCESS) {
        bt_shelf_store(self->gpu.settings->kernels, key, data, bytes);
    }
    free(data);
}

static berth_status compile_with_cache(const vulkan_device *self, const gpu_variant *variant,
                                       VkPipeline *pipeline, bt_error *error) {
    if (self->gpu.settings->kernels.folder == NULL) {
        return compile(self, variant, VK_NULL_HANDLE, pipeline, error);
    }
    uint64_t key = cache_key(self, variant);
    size_t bytes = 0;
    void *data = bt_shelf_load(self->gpu.settings->kernels, key, &bytes);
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

berth_status bt_vulkan_compile(const gpu_device *device, gpu_program *program, bt_error *error) {
    VkPipeline pipeline = VK_NULL_HANDLE;
    TRY(compile_with_cache((const vulkan_device *)device, &program->variant, &pipeline, error));
    memcpy(&program->handle, &pipeline, sizeof(VkPipeline));
    return BERTH_OK;
}

VkPipeline bt_vulkan_pipeline(const gpu_program *program) {
    VkPipeline pipeline = VK_NULL_HANDLE;
    memcpy(&pipeline, &program->handle, sizeof(VkPipeline));
    return pipeline;
}

void bt_vulkan_destroy_pipelines(vulkan_device *self) {
    for (size_t i = 0; i < self->gpu.programs.count; i++) {
        self->vk->DestroyPipeline(self->handle, bt_vulkan_pipeline(&self->gpu.programs.items[i]),
                                  NULL);
    }
    free(self->gpu.programs.items);
    self->vk->DestroyPipelineLayout(self->handle, self->pipeline_layout, NULL);
    self->vk->DestroyDescriptorSetLayout(self->handle, self->set_layout, NULL);
}
