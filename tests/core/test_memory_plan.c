/* The memory planner, on chains and on seeded random graphs that are cut across devices. */
#include "base/numbers.h"
#include "core/compiler/occupancy.h"
#include "core/runtime/program.h"
#include "support/support.h"

enum { RANDOM_GRAPHS = 40, RANDOM_NODES = 30 };

static void a_chain_needs_room_for_two_of_its_tensors(void **state) {
    enum { ELEMENTS = 1024, BYTES = ELEMENTS * sizeof(float) };
    berth_context *context = *state;
    context->settings.switches.compiler =
        (compiler_overrides){.unrewritten = true, .unfused = true};
    berth_graph *graph = make_graph(context);
    berth_tensor *value = berth_op_fill(graph, BERTH_SHAPE(ELEMENTS), 1);
    for (int i = 0; i < 20; i++) {
        value = berth_op_relu(graph, value);
    }
    plan layout = {0};
    placement where = {0};
    EXPECT_OK(context, bt_select_named(context, "cpu", &where.by_default));
    EXPECT_OK(context,
              bt_compile(&layout, (computation){graph, &value, 1}, &where, (compile_options){0}));
    assert_int_equal(layout.memory_bytes, 2 * BYTES + BYTES);
    assert_int_equal(context->ledger.peak_memory_bytes, 0);

    berth_program *first = make_program(graph, &value, 1, "cpu");
    assert_int_equal(context->ledger.memory_bytes, layout.memory_bytes);
    berth_program *second = make_program(graph, &value, 1, "cpu");
    assert_int_equal(context->ledger.memory_bytes, layout.memory_bytes + BYTES);
    berth_program_destroy(first);
    berth_program_destroy(second);
    assert_int_equal(context->ledger.memory_bytes, 0);
    bt_plan_free(&layout);
    berth_graph_destroy(graph);
}

/* Tensors of many sizes and lifetimes, each op in a layer that is named after a backend. */
static berth_tensor *build_random_graph(berth_graph *graph, uint64_t seed) {
    size_t backend_count = 1;
    while (test_backends[backend_count] != NULL) {
        backend_count++;
    }
    berth_tensor *tensors[RANDOM_NODES];
    berth_tensor *total = berth_op_fill(graph, BERTH_SCALAR, 0);
    for (uint32_t n = 0; n < RANDOM_NODES; n++) {
        berth_graph_set_layer(graph, test_backends[random_bits(&seed) % backend_count]);
        berth_tensor *sum = total;
        berth_tensor *operand =
            berth_op_fill(graph, BERTH_SHAPE(1 + random_bits(&seed) % 500), 0.1 * n);
        if (n > 0) {
            sum = berth_op_mean(graph, tensors[random_bits(&seed) % n], 0, -1);
            operand = n % 2 == 0 ? operand : tensors[random_bits(&seed) % n];
        }
        tensors[n] = berth_op_tanh(graph, berth_op_subtract(graph, operand, sum));
        total = berth_op_add(graph, total, berth_op_square(graph, sum));
    }
    return total;
}

static void expect_no_overlap(const plan *layout, int64_t arena_limit, uint64_t seed) {
    for (size_t i = 0; i < layout->slots.count; i++) {
        const slot *a = layout->slots.items[i];
        assert_true(a->persistent ||
                    (a->offset % TENSOR_ALIGNMENT == 0 && a->offset + a->bytes <= arena_limit));
        for (size_t j = 0; j < i && !a->persistent; j++) {
            const slot *b = layout->slots.items[j];
            bool together = a->first_action <= b->last_action && b->first_action <= a->last_action;
            bool apart = a->arena != b->arena || a->offset + a->bytes <= b->offset ||
                         b->offset + b->bytes <= a->offset;
            EXPECT(b->persistent || !together || apart, "seed %d: slots %zu and %zu overlap",
                   (int)seed, i, j);
        }
    }
}

static void random_graphs_give_one_result_however_they_are_cut_and_packed(void **state) {
    berth_context *context = *state;
    const int64_t arena_limit = 8192;
    context->settings.switches.limits.max_buffer_bytes = arena_limit;
    for (uint64_t seed = 0; seed < RANDOM_GRAPHS; seed++) {
        /* Four seeds in a row have each kind of home and of pinning. */
        if (test_backends[1] != NULL &&
            !is_sampled(seed / 4, (int)min_of(case_stride(test_backends[1]), RANDOM_GRAPHS / 4))) {
            continue;
        }
        berth_graph *graph = make_graph(context);
        berth_tensor *total = build_random_graph(graph, seed);
        float expected = 0;
        context->settings.switches.compiler.separate_buffers = true;
        compute(graph, total, "reference", &expected);
        context->settings.switches.compiler.separate_buffers = false;
        for (size_t i = 0; seed % 2 == 1 && i < graph->layers.count; i++) {
            berth_graph_pin(graph, graph->layers.items[i]->name, graph->layers.items[i]->name);
        }
        const char *home = seed % 4 == 0 || test_backends[1] == NULL ? "cpu" : test_backends[1];
        berth_program *program = make_program(graph, &total, 1, home);
        expect_no_overlap(&program->plan, arena_limit, seed);
        float actual = 0;
        EXPECT_OK(context, berth_program_run(program, 2));
        EXPECT_OK(context, berth_program_read(program, total, &actual, sizeof actual));
        EXPECT(relative_error(&actual, &expected, 1) < 1e-4, "seed %d gives %g, not %g", (int)seed,
               actual, expected);
        berth_program_destroy(program);
        berth_graph_destroy(graph);
    }
}

static void a_tensor_beyond_the_largest_buffer_is_refused_with_both_sizes(void **state) {
    berth_context *context = *state;
    context->settings.switches.limits.max_buffer_bytes = 1024;
    berth_graph *graph = make_graph(context);
    berth_tensor *large = berth_op_fill(graph, BERTH_SHAPE(512), 1);
    berth_program *program = NULL;
    EXPECT_FAILURE(context, berth_program_create(graph, &large, 1, NULL, &program),
                   BERTH_ERROR_MEMORY,
                   "needs 2.0 KiB for fill, and the largest buffer on cpu is 1.0 KiB");
    berth_graph_destroy(graph);
}

typedef struct {
    lifetime life;
    int64_t offset;
    int64_t bytes;
} tenant;

static bool collides(const tenant *others, size_t count, tenant next) {
    for (const tenant *other = others; other < others + count; other++) {
        if (other->life.first <= next.life.last && next.life.first <= other->life.last &&
            other->offset < next.offset + next.bytes &&
            next.offset < other->offset + other->bytes) {
            return true;
        }
    }
    return false;
}

static void each_tensor_gets_the_lowest_offset_that_is_free_for_its_life(void **state) {
    (void)state;
    enum { TENANTS = 80 };
    for (uint64_t seed = 1; seed <= 40; seed++) {
        uint64_t draws = seed;
        occupancy taken = {.actions = seed};
        tenant placed[TENANTS];
        for (size_t i = 0; i < TENANTS; i++) {
            size_t first = random_bits(&draws) % seed;
            tenant *next = &placed[i];
            *next = (tenant){{first, first + random_bits(&draws) % (seed - first)}};
            next->bytes = 1 + random_bits(&draws) % 5;
            while (collides(placed, i, *next)) {
                next->offset++;
            }
            assert_int_equal(bt_occupancy_first_fit(&taken, next->life, next->bytes), next->offset);
            assert_true(bt_occupancy_take(&taken, next->life, next->offset, next->bytes));
        }
        bt_occupancy_free(&taken);
    }
}

/* Each activation lives until its layer's gradient, which is brief. */
static int64_t steps_to_pack(size_t layers) {
    occupancy taken = {.actions = 2 * layers + 1};
    for (size_t i = 0; i < 2 * layers; i++) {
        lifetime life = {i, i < layers ? 2 * layers - i : i + 1};
        assert_true(bt_occupancy_take(&taken, life, bt_occupancy_first_fit(&taken, life, 1), 1));
    }
    bt_occupancy_free(&taken);
    return taken.steps;
}

static void packing_a_deep_step_is_not_quadratic(void **state) {
    (void)state;
    EXPECT_BETWEEN(steps_to_pack(8000), 1, 16 * steps_to_pack(1000));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CONTEXT_TEST(a_chain_needs_room_for_two_of_its_tensors),
        CONTEXT_TEST(random_graphs_give_one_result_however_they_are_cut_and_packed),
        CONTEXT_TEST(a_tensor_beyond_the_largest_buffer_is_refused_with_both_sizes),
        cmocka_unit_test(each_tensor_gets_the_lowest_offset_that_is_free_for_its_life),
        cmocka_unit_test(packing_a_deep_step_is_not_quadratic),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
