/* Compiles kernel variants on the first Vulkan device, and prints what its compiler says of them.
 * It makes only pipelines, which is all that RADV's null device can do.
 *
 * It reads lines as variants.c prints them. For each it prints "name=value" for every statistic,
 * an empty line, the assembly, and a form feed.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "backends/vulkan/internal.h"
#include "base/os.h"
#include "shader_stats/offline.h"
#include "shader_stats/steps.h"

enum { MAX_STATISTICS = 64, MAX_REPRESENTATIONS = 8, MAX_TEXT_BYTES = 16 << 20 };

/* The backend's own code makes the pipelines, and passes nothing of ours to the hook below. */
static struct {
    VULKAN_POINTER(CreateComputePipelines)
    VULKAN_POINTER(GetPipelineExecutablePropertiesKHR)
    VULKAN_POINTER(GetPipelineExecutableStatisticsKHR)
    VULKAN_POINTER(GetPipelineExecutableInternalRepresentationsKHR)
} real;

static VkResult VKAPI_CALL create_and_capture(VkDevice handle, VkPipelineCache cache,
                                              uint32_t count,
                                              const VkComputePipelineCreateInfo *infos,
                                              const VkAllocationCallbacks *allocator,
                                              VkPipeline *pipelines) {
    VkResult result = VK_SUCCESS;
    for (uint32_t i = 0; i < count && result == VK_SUCCESS; i++) {
        VkComputePipelineCreateInfo info = infos[i];
        info.flags |= VK_PIPELINE_CREATE_CAPTURE_STATISTICS_BIT_KHR |
                      VK_PIPELINE_CREATE_CAPTURE_INTERNAL_REPRESENTATIONS_BIT_KHR;
        result = real.CreateComputePipelines(handle, cache, 1, &info, allocator, &pipelines[i]);
    }
    return result;
}

#define FIND(name) real.name = (PFN_vk##name)find(driver->instance, "vk" #name)

static berth_status hook_driver(vulkan_driver *driver, bt_error *error) {
    static const char *const names[] = {"libvulkan.so.1", NULL};
    void *library = bt_os_open_library(names);
    PFN_vkGetInstanceProcAddr find = NULL;
    if (driver == NULL || driver->adapters == NULL || library == NULL ||
        !bt_os_find_function(library, "vkGetInstanceProcAddr", &find)) {
        return FAIL(error, BERTH_ERROR_DEVICE, "there is no Vulkan device");
    }
    FIND(CreateComputePipelines);
    FIND(GetPipelineExecutablePropertiesKHR);
    FIND(GetPipelineExecutableStatisticsKHR);
    FIND(GetPipelineExecutableInternalRepresentationsKHR);
    driver->vk.CreateComputePipelines = create_and_capture;
    return BERTH_OK;
}

static berth_status parse_variant(char *line, gpu_variant *variant, bt_error *error) {
    variant->formulas = read_steps(line);
    char *next = line + strcspn(line, " \n");
    *next++ = '\0';
    for (int i = 0; i < MAX_CONSTANTS; i++) {
        variant->constants[i] = (uint32_t)strtoul(next, &next, 10);
    }
    for (variant->kernel = 0; variant->kernel < KERNEL_COUNT; variant->kernel++) {
        if (strcmp(line, bt_gpu_kernel_name(variant->kernel)) == 0) {
            return BERTH_OK;
        }
    }
    return FAIL_ARGUMENT(error, "there is no kernel \"%s\"", line);
}

static berth_status print_width(VkDevice handle, VkPipeline pipeline, bt_error *error) {
    VkPipelineInfoKHR info = {VK_STRUCTURE_TYPE_PIPELINE_INFO_KHR, .pipeline = pipeline};
    VkPipelineExecutablePropertiesKHR found = {
        .sType = VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_PROPERTIES_KHR};
    uint32_t count = 1;
    TRY(bt_vulkan_check(real.GetPipelineExecutablePropertiesKHR(handle, &info, &count, &found),
                        "vkGetPipelineExecutablePropertiesKHR", error));
    printf("Subgroup size=%u\n", found.subgroupSize);
    return BERTH_OK;
}

static berth_status print_statistics(VkDevice handle, const VkPipelineExecutableInfoKHR *shader,
                                     bt_error *error) {
    VkPipelineExecutableStatisticKHR found[MAX_STATISTICS];
    uint32_t count = MAX_STATISTICS;
    for (uint32_t i = 0; i < count; i++) {
        found[i] = (VkPipelineExecutableStatisticKHR){
            .sType = VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_STATISTIC_KHR};
    }
    TRY(bt_vulkan_check(real.GetPipelineExecutableStatisticsKHR(handle, shader, &count, found),
                        "vkGetPipelineExecutableStatisticsKHR", error));
    for (uint32_t i = 0; i < count; i++) {
        if (found[i].format == VK_PIPELINE_EXECUTABLE_STATISTIC_FORMAT_UINT64_KHR) {
            printf("%s=%llu\n", found[i].name, (unsigned long long)found[i].value.u64);
        }
    }
    return BERTH_OK;
}

static berth_status print_assembly(VkDevice handle, const VkPipelineExecutableInfoKHR *shader,
                                   bt_error *error) {
    static char texts[MAX_REPRESENTATIONS][MAX_TEXT_BYTES];
    VkPipelineExecutableInternalRepresentationKHR found[MAX_REPRESENTATIONS];
    uint32_t count = MAX_REPRESENTATIONS;
    for (uint32_t i = 0; i < count; i++) {
        found[i] = (VkPipelineExecutableInternalRepresentationKHR){
            VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_INTERNAL_REPRESENTATION_KHR,
            .dataSize = MAX_TEXT_BYTES, .pData = texts[i]};
    }
    TRY(bt_vulkan_check(
        real.GetPipelineExecutableInternalRepresentationsKHR(handle, shader, &count, found),
        "vkGetPipelineExecutableInternalRepresentationsKHR", error));
    for (uint32_t i = 0; i < count; i++) {
        if (strcmp(found[i].name, "Assembly") == 0) {
            printf("\n%s\f", texts[i]);
            return BERTH_OK;
        }
    }
    return FAIL(error, BERTH_ERROR_UNSUPPORTED, "the driver gives no assembly");
}

static berth_status compile_lines(vulkan_device *self, bt_error *error) {
    char line[MAX_LINE_BYTES];
    while (fgets(line, sizeof line - 1, stdin) != NULL) {
        gpu_dispatch wanted = {0};
        VkPipelineExecutableInfoKHR shader = {.sType =
                                                  VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_INFO_KHR};
        TRY(parse_variant(line, &wanted.variant, error));
        TRY(bt_gpu_compile(&self->gpu, &wanted, 1, error));
        shader.pipeline = bt_vulkan_pipeline(bt_gpu_find_program(&self->gpu, &wanted.variant));
        TRY(print_width(self->handle, shader.pipeline, error));
        TRY(print_statistics(self->handle, &shader, error));
        TRY(print_assembly(self->handle, &shader, error));
    }
    return BERTH_OK;
}

static berth_status run(berth_context *context) {
    bt_error *error = &context->error;
    TRY(bt_discover(context, VULKAN_BACKEND));
    TRY(hook_driver(context->drivers[VULKAN_BACKEND].driver, error));
    vulkan_device compiler;
    berth_status status = open_compiler(context, &compiler);
    status = status == BERTH_OK ? compile_lines(&compiler, error) : status;
    close_compiler(&compiler);
    return status;
}

int main(void) {
    berth_context *context = NULL;
    bool failed = berth_context_create(NULL, &context) != BERTH_OK || run(context) != BERTH_OK;
    if (failed) {
        fprintf(stderr, "error: %s\n", berth_error_message(context));
    }
    berth_context_destroy(context);
    return failed;
}
