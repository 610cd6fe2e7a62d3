/* The conformance suite.
 *
 *   conformance DEVICE              every case on a device, under each set of limits
 *   conformance DEVICE --small      the same with only the cases that suit a simulator
 *   conformance DEVICE --isolated   those, once, in the way that tracking initialized bytes needs
 *   conformance DEVICE --random     convolutions and products of seeded random sizes
 *   conformance cpu --methods       products, by each of the CPU's methods and instruction sets
 *   conformance gradients           every gradient against finite differences
 *
 * A run of the table ends by checking that it reached every op, so a new op fails until it has a
 * case.
 */
#include <stdio.h>

#include "backends/cpu/vector/set.h"
#include "backends/gpu/dispatch.h"
#include "conformance/trial.h"
#include "core/ops/descriptor.h"
#include "support/support.h"

/* The least that Vulkan guarantees, or less, with copies cut into many chunks. */
static const test_switches cramped = {
    .max_buffer_bytes = 4 << 20,
    .max_binding_bytes = 1 << 20,
    .max_groups = 13,
    .max_threads = MIN_GROUP_THREADS,
    .max_shared_bytes = MIN_SHARED_BYTES,
    .compute_units = 64,
    .staging_bytes = 16 << 10,
    .no_timestamps = true,
    .no_subgroups = true,
    .separate_buffers = true,
};

typedef struct {
    bool ops[OP_COUNT];
    bool unary[UNARY_COUNT];
    bool binary[BINARY_COUNT];
    bool methods[METHOD_COUNT];
} coverage;

/* cmocka's tests take one pointer, so what is the same for a whole group is kept here. */
static struct {
    const char *device; /* NULL when gradients are checked. */
    bool small_only;
    bool isolated;
    test_switches switches;
    berth_context *context;
    trial current;
    coverage reached;
    int cases_a_team;
    uint64_t last_seed;
} suite;

static void note_coverage(const trial *done) {
    for (size_t n = 0; n < done->graph->nodes.count; n++) {
        const operation *op = &done->graph->nodes.items[n]->op;
        suite.reached.ops[op->kind] = true;
        if (op->kind == OP_UNARY) {
            suite.reached.unary[op->attributes.unary.function] = true;
        } else if (op->kind == OP_BINARY) {
            suite.reached.binary[op->attributes.binary.function] = true;
        } else if (op->kind == OP_UPDATE) {
            suite.reached.methods[op->attributes.update.method] = true;
        }
        /* Ops that only a gradient rule added are not themselves checked by differences. */
        const graph_node *node = done->graph->nodes.items[n];
        if (suite.device == NULL && node->outputs[0] == done->results[0]) {
            break;
        }
    }
}

static void renew_context(void) {
    berth_context_destroy(suite.context);
    EXPECT_OK(NULL, berth_context_create(NULL, &suite.context));
    suite.context->settings.switches = suite.switches;
}

/* Oclgrind's record of initialized bytes outlives a freed buffer, and is replaced by any write to
 * part of one. So an isolated case has a context of its own, and a buffer for each tensor. */
static void run_case(void **state) {
    if (suite.isolated) {
        renew_context();
    }
    open_trial(&suite.current, suite.context, *state);
    if (suite.device != NULL) {
        check_against_reference(&suite.current, suite.device);
    } else {
        check_against_differences(&suite.current);
    }
    note_coverage(&suite.current);
}

static int end_case(void **state) {
    (void)state;
    close_trial(&suite.current);
    return 0;
}

static void every_op_has_a_case(void **state) {
    (void)state;
    for (op_kind kind = 0; kind < OP_COUNT; kind++) {
        bool needed =
            (suite.device != NULL && kind != OP_FUSED) || bt_op_descriptor(kind)->gradient != NULL;
        EXPECT(suite.reached.ops[kind] || !needed, "no case passed for %s", bt_op_name(kind));
    }
    for (int function = 0; function < UNARY_COUNT; function++) {
        EXPECT(suite.reached.unary[function], "no case passed for unary function %d", function);
    }
    for (int function = 0; function < BINARY_COUNT; function++) {
        EXPECT(suite.reached.binary[function], "no case passed for binary function %d", function);
    }
    for (int method = 0; suite.device != NULL && method < METHOD_COUNT; method++) {
        EXPECT(suite.reached.methods[method], "no case passed for update method %d", method);
    }
}

static bool is_selected(const test_case *spec, bool products_only) {
    trial probe;
    open_trial(&probe, suite.context, spec);
    op_kind first = probe.graph->nodes.items[0]->op.kind;
    bool small = is_small_trial(&probe);
    close_trial(&probe);
    /* Bytes are read as words, and Oclgrind cannot see that a last word's spare bytes are unused.
     */
    const input_spec *table = &spec->inputs[0];
    if (suite.isolated && table->dtype == BERTH_UINT8 && berth_shape_count(table->shape) % 4 != 0) {
        return false;
    }
    return (small || !suite.small_only) &&
           (!products_only || first == OP_MATMUL || first == OP_CONV ||
            first == OP_CONV_INPUT_GRAD) &&
           (suite.device != NULL || spec->check == CHECK_GRADIENTS);
}

static int run_group(const char *title, test_switches switches) {
    suite.switches = switches;
    renew_context();
    suite.reached = (coverage){0};
    bool products_only = (switches.tile > 0 && !suite.isolated) || switches.vectors != NULL;
    size_t room = 1;
    for (const case_table *const *table = case_tables; *table != NULL; table++) {
        room += (*table)->count;
    }
    struct CMUnitTest *tests = test_memory(room, sizeof *tests);
    size_t count = 0;
    for (const case_table *const *table = case_tables; *table != NULL; table++) {
        for (const test_case *spec = (*table)->cases; spec < (*table)->cases + (*table)->count;
             spec++) {
            if (is_selected(spec, products_only)) {
                tests[count++] =
                    (struct CMUnitTest){spec->name, run_case, NULL, end_case, (void *)spec};
            }
        }
    }
    if (!products_only) {
        tests[count++] = (struct CMUnitTest)cmocka_unit_test(every_op_has_a_case);
    }
    print_message("== %s: %s\n", suite.device != NULL ? suite.device : "reference", title);
    int failures = _cmocka_run_group_tests(title, tests, count, NULL, NULL);
    free(tests);
    berth_context_destroy(suite.context);
    suite.context = NULL;
    return failures;
}

static void random_cases_match(void **state) {
    (void)state;
    static const int teams[] = {1, 2, 7};
    for (size_t size = 0; size < COUNT_OF(teams); size++) {
        renew_context();
        suite.context->settings.threads = teams[size];
        for (int i = 0; i < suite.cases_a_team; i++) {
            short_text name;
            test_case spec = random_case(++suite.last_seed, &name);
            open_trial(&suite.current, suite.context, &spec);
            check_against_reference(&suite.current, suite.device);
            close_trial(&suite.current);
        }
    }
    berth_context_destroy(suite.context);
    suite.context = NULL;
}

static int run_random(test_switches switches, int cases_a_team) {
    suite.switches = switches;
    suite.switches.shares_all = true;
    suite.cases_a_team = cases_a_team;
    const struct CMUnitTest tests[] = {cmocka_unit_test(random_cases_match)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

extern const vector_set bt_vectors_wide;

static int run_methods(void) {
    const vector_set *sets[MAX_VECTOR_SETS + 2] = {&bt_vectors_wide};
    bt_vector_sets(sets + 1);
    int failures = 0;
    for (const vector_set **set = sets; *set != NULL; set++) {
        for (cpu_method method = CPU_METHOD_PATCHES; method < CPU_METHOD_COUNT; method++) {
            char title[64];
            snprintf(title, sizeof title, "%s, method %d", (*set)->name, (int)method);
            test_switches switches = {.method = method, .vectors = *set, .separate_buffers = true};
            failures += run_group(title, switches) + run_random(switches, 60);
        }
    }
    return failures;
}

int main(int argc, char **argv) {
    if (argc == 3 && strcmp(argv[2], "--random") == 0) {
        suite.device = argv[1];
        return run_random((test_switches){0}, 150) +
                   run_random((test_switches){.method = CPU_METHOD_LIBRARY}, 300) !=
               0;
    }
    if (argc == 3 && strcmp(argv[2], "--methods") == 0) {
        suite.device = argv[1];
        return run_methods() != 0;
    }
    suite.isolated = argc == 3 && strcmp(argv[2], "--isolated") == 0;
    suite.small_only = suite.isolated || (argc == 3 && strcmp(argv[2], "--small") == 0);
    if (argc != (suite.small_only ? 3 : 2)) {
        fprintf(stderr,
                "usage: conformance DEVICE [--small | --isolated | --random | --methods], or "
                "conformance gradients\n");
        return 2;
    }
    if (strcmp(argv[1], "gradients") == 0) {
        return run_group("finite differences", (test_switches){0}) != 0;
    }
    suite.device = argv[1];
    if (suite.isolated) {
        test_switches smallest = {.max_threads = MIN_GROUP_THREADS,
                                  .tile = bt_gpu_tile_count(),
                                  .separate_buffers = true};
        return run_group("isolated cases", smallest) != 0;
    }
    int failures = run_group("its own limits", (test_switches){0});
    failures += run_group("cramped limits", cramped);
    for (int tile = 1; strcmp(suite.device, "cpu") != 0 && tile <= bt_gpu_tile_count(); tile++) {
        char title[32];
        snprintf(title, sizeof title, "matrix tile %d", tile);
        failures += run_group(title, (test_switches){.tile = tile, .separate_buffers = true});
    }
    return failures != 0;
}
