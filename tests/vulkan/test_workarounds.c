/* Each test makes the machine's Vulkan driver misbehave as some real one does, by hooking the
 * backend's table of functions, and shows the fault without its workaround and none with it. */
#include <stdatomic.h>

#include "backends/vulkan/internal.h"
#include "core/runtime/program.h"
#include "support/support.h"

static vulkan_api real;

typedef struct {
    berth_context *context;
    vulkan_driver *driver;
    vulkan_adapter *adapter; /* Of vulkan:0. */
} hooked;

/* The workarounds that are tested here are only as given, whatever the driver. */
static hooked start(uint32_t workarounds) {
    hooked self = {0};
    EXPECT_OK(NULL, berth_context_create(NULL, &self.context));
    device *found = NULL;
    EXPECT_OK(self.context, bt_find_device(self.context, "vulkan:0", &found));
    self.driver = self.context->drivers[VULKAN_BACKEND].driver;
    self.adapter = &self.driver->adapters[0];
    self.adapter->workarounds = workarounds;
    real = self.driver->vk;
    return self;
}

enum { TERMS = 1003 };

/* Sums ones, in so many runs. */
static float sum_ones(berth_context *context, int64_t runs) {
    berth_graph *graph = make_graph(context);
    berth_tensor *sum = berth_op_sum(graph, berth_op_fill(graph, BERTH_SHAPE(TERMS), 1), 0, 0);
    berth_program *program = make_program(graph, &sum, 1, "vulkan:0");
    float value = 0;
    for (int burst = 0; burst < 2; burst++) {
        EXPECT_OK(context, berth_program_run(program, runs));
        EXPECT_OK(context, berth_program_read(program, sum, &value, sizeof value));
    }
    berth_program_destroy(program);
    berth_graph_destroy(graph);
    return value;
}

/* A command buffer is pending until a fence that was submitted with it, or later, is waited for. */
static struct {
    struct {
        VkCommandBuffer commands;
        VkFence fence;
    } items[4096];
    size_t first;
    size_t count;
    int resubmitted;
} pending;

static VkResult VKAPI_CALL note_submit(VkQueue queue, uint32_t count, const VkSubmitInfo *infos,
                                       VkFence fence) {
    for (uint32_t i = 0; i <= infos->commandBufferCount; i++) {
        bool is_end = i == infos->commandBufferCount;
        for (size_t p = pending.first; !is_end && p < pending.count; p++) {
            pending.resubmitted += pending.items[p].commands == infos->pCommandBuffers[i];
        }
        assert_true(pending.count < COUNT_OF(pending.items));
        pending.items[pending.count].commands = is_end ? NULL : infos->pCommandBuffers[i];
        pending.items[pending.count++].fence = is_end ? fence : VK_NULL_HANDLE;
    }
    return real.QueueSubmit(queue, count, infos, fence);
}

static VkResult VKAPI_CALL note_wait(VkDevice handle, uint32_t count, const VkFence *fences,
                                     VkBool32 all, uint64_t timeout) {
    VkResult result = real.WaitForFences(handle, count, fences, all, timeout);
    for (size_t p = pending.first; result == VK_SUCCESS && p < pending.count; p++) {
        for (uint32_t i = 0; i < count; i++) {
            pending.first = pending.items[p].fence == fences[i] ? p + 1 : pending.first;
        }
    }
    return result;
}

static void with_a_ring_no_pending_command_buffer_is_submitted_again(void **state) {
    (void)state;
    for (int mended = 0; mended < 3; mended++) {
        hooked self = start(mended ? COMMAND_RING : 0);
        self.context->settings.switches.limits.planned_flops =
            mended == 2 ? 4e5 : 0; /* Cuts each run. */
        self.driver->vk.QueueSubmit = note_submit;
        self.driver->vk.WaitForFences = note_wait;
        pending.first = pending.count = 0;
        pending.resubmitted = 0;
        assert_true(sum_ones(self.context, 40) == TERMS);
        assert_int_equal(pending.resubmitted == 0, mended > 0);
        berth_context_destroy(self.context);
    }
}

enum { CARVE_OUT_BYTES = 1 << 20, HOST_BYTES = 64 << 20 };

static struct {
    uint32_t own_type; /* The made-up type of the carve-out. */
    uint32_t real_type;
    VkDeviceSize used;
} carve_out;

static VkResult VKAPI_CALL allocate_little(VkDevice handle, const VkMemoryAllocateInfo *info,
                                           const VkAllocationCallbacks *allocator,
                                           VkDeviceMemory *memory) {
    VkMemoryAllocateInfo passed = *info;
    if (info->memoryTypeIndex == carve_out.own_type) {
        if (carve_out.used + info->allocationSize > CARVE_OUT_BYTES) {
            return VK_ERROR_OUT_OF_DEVICE_MEMORY;
        }
        carve_out.used += info->allocationSize;
    }
    passed.memoryTypeIndex = carve_out.real_type;
    return real.AllocateMemory(handle, &passed, allocator, memory);
}

static void VKAPI_CALL allow_both_types(VkDevice handle, VkBuffer buffer,
                                        VkMemoryRequirements *needs) {
    real.GetBufferMemoryRequirements(handle, buffer, needs);
    needs->memoryTypeBits = 3;
}

static void an_integrated_gpu_goes_on_into_the_hosts_heap(void **state) {
    (void)state;
    const VkMemoryPropertyFlags visible = VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT;
    for (int mended = 0; mended < 2; mended++) {
        hooked self = start(mended ? HOST_HEAP : 0);
        carve_out.used = carve_out.real_type = 0;
        while (!(self.adapter->memory.memoryTypes[carve_out.real_type].propertyFlags & visible)) {
            carve_out.real_type++;
        }
        self.adapter->memory = (VkPhysicalDeviceMemoryProperties){
            2,
            {{VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT, 0}, {visible, 1}},
            2,
            {{CARVE_OUT_BYTES, VK_MEMORY_HEAP_DEVICE_LOCAL_BIT}, {HOST_BYTES, 0}}};
        self.driver->vk.AllocateMemory = allocate_little;
        self.driver->vk.GetBufferMemoryRequirements = allow_both_types;
        assert_int_equal(bt_vulkan_memory_bytes(self.adapter),
                         CARVE_OUT_BYTES + mended * HOST_BYTES);
        device *place = NULL;
        EXPECT_OK(self.context, bt_find_device(self.context, "vulkan:0", &place));
        EXPECT_OK(self.context, bt_device_open(place));
        memory_block *blocks[2] = {NULL};
        EXPECT_OK(self.context, bt_block_create(place, CARVE_OUT_BYTES, &blocks[0]));
        assert_int_equal(carve_out.used, CARVE_OUT_BYTES);
        assert_int_equal(bt_block_create(place, 4096, &blocks[1]),
                         mended ? BERTH_OK : BERTH_ERROR_MEMORY);
        assert_true(!mended || sum_ones(self.context, 1) == TERMS);
        bt_block_release(blocks[0]);
        bt_block_release(blocks[1]);
        berth_context_destroy(self.context);
    }
}

static atomic_uint stage_flags;
static bool ignores_constants;

static VkResult VKAPI_CALL create_pipelines(VkDevice handle, VkPipelineCache cache, uint32_t count,
                                            const VkComputePipelineCreateInfo *infos,
                                            const VkAllocationCallbacks *allocator,
                                            VkPipeline *pipelines) {
    VkComputePipelineCreateInfo info = *infos;
    stage_flags |= info.stage.flags;
    info.stage.pSpecializationInfo = ignores_constants ? NULL : info.stage.pSpecializationInfo;
    return real.CreateComputePipelines(handle, cache, count, &info, allocator, pipelines);
}

static void baked_constants_survive_a_driver_that_ignores_specialization(void **state) {
    (void)state;
    ignores_constants = true;
    for (int mended = 0; mended < 2; mended++) {
        hooked self = start(NO_SUBGROUPS | (mended ? BAKED_CONSTANTS : 0));
        self.driver->vk.CreateComputePipelines = create_pipelines;
        assert_int_equal(sum_ones(self.context, 1) == TERMS, mended);
        berth_context_destroy(self.context);
    }
    ignores_constants = false;
}

static void subgroups_are_full_and_may_vary_or_are_not_used(void **state) {
    (void)state;
    const uint32_t full = VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT_EXT;
    const uint32_t varying = VK_PIPELINE_SHADER_STAGE_CREATE_ALLOW_VARYING_SUBGROUP_SIZE_BIT_EXT;
    const uint32_t cases[][2] = {{0, full}, {VARYING_SUBGROUPS, full | varying}, {NO_SUBGROUPS, 0}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        hooked self = start(cases[i][0]);
        self.driver->vk.CreateComputePipelines = create_pipelines;
        stage_flags = 0;
        assert_true(sum_ones(self.context, 1) == TERMS);
        assert_int_equal(stage_flags, cases[i][1]);
        berth_context_destroy(self.context);
    }
}

static int idle_dispatches;

static void VKAPI_CALL note_dispatch(VkCommandBuffer commands, uint32_t x, uint32_t y, uint32_t z) {
    idle_dispatches += x == 0;
    real.CmdDispatch(commands, x, y, z);
}

static void a_driver_that_compiles_late_gets_an_empty_launch_of_each_new_kernel(void **state) {
    (void)state;
    hooked self = start(COMPILES_LATE | NO_SHARED_DISPATCHES);
    self.driver->vk.CmdDispatch = note_dispatch;
    for (int again = 0; again < 2; again++) {
        assert_true(sum_ones(self.context, 1) == TERMS);
        assert_int_equal(idle_dispatches, 2);
    }
    berth_context_destroy(self.context);
}

/* Each thread of a subgroup then reads one and the same other. */
static VkResult VKAPI_CALL miscompile_shuffles(VkDevice handle,
                                               const VkShaderModuleCreateInfo *info,
                                               const VkAllocationCallbacks *allocator,
                                               VkShaderModule *module) {
    enum { HEADER_WORDS = 5, OP_SHUFFLE = 345, OP_SHUFFLE_XOR = 346 };
    uint32_t *words = memcpy(test_memory(info->codeSize, 1), info->pCode, info->codeSize);
    for (size_t i = HEADER_WORDS; i < info->codeSize / sizeof *words; i += words[i] >> 16) {
        words[i] -= (words[i] & 0xFFFF) == OP_SHUFFLE_XOR ? OP_SHUFFLE_XOR - OP_SHUFFLE : 0;
    }
    VkShaderModuleCreateInfo changed = *info;
    changed.pCode = words;
    VkResult result = real.CreateShaderModule(handle, &changed, allocator, module);
    free(words);
    return result;
}

static void the_self_test_catches_a_miscompiled_kernel_before_it_is_used(void **state) {
    (void)state;
    for (int tests = 0; tests < 2; tests++) {
        hooked self = start(0);
        self.context->tests_devices = tests;
        self.driver->vk.CreateShaderModule = miscompile_shuffles;
        assert_int_equal(sum_ones(self.context, 1) == TERMS, tests);
        const berth_device_info *info = NULL;
        EXPECT_OK(self.context, berth_context_find_device(self.context, "vulkan:0", &info));
        assert_int_equal(strstr(info->workarounds, "wrong with summing in subgroups") != NULL,
                         tests);
        berth_context_destroy(self.context);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(with_a_ring_no_pending_command_buffer_is_submitted_again),
        cmocka_unit_test(an_integrated_gpu_goes_on_into_the_hosts_heap),
        cmocka_unit_test(baked_constants_survive_a_driver_that_ignores_specialization),
        cmocka_unit_test(subgroups_are_full_and_may_vary_or_are_not_used),
        cmocka_unit_test(a_driver_that_compiles_late_gets_an_empty_launch_of_each_new_kernel),
        cmocka_unit_test(the_self_test_catches_a_miscompiled_kernel_before_it_is_used),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
