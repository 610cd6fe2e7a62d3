/* Selects a group's cases, and notes which ops they reach, so that a new op fails until it has one.
 */
#include "conformance/suite.h"

#include "conformance/checks.h"
#include "conformance/running.h"
#include "core/graph/descriptor.h"
#include "support/support.h"

typedef struct {
    bool ops[OP_COUNT];
    bool unary[UNARY_COUNT];
    bool binary[BINARY_COUNT];
    bool methods[METHOD_COUNT];
    bool accepted[OP_COUNT]; /* These two are for a device that may decline. */
    bool declined[OP_COUNT];
} coverage;

/* cmocka's tests take one pointer, so what is the same for a whole group is kept here. */
static struct {
    case_group group;
    berth_context *context;
    trial current;
    coverage reached;
    int cases_a_team;
    uint64_t last_seed;
    case_filter filter;
    size_t dealt; /* The cases that have been dealt out to the shards. */
    size_t begun;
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
        if (suite.group.device == NULL && node->outputs[0] == done->results[0]) {
            break;
        }
    }
}

static void renew_context(void) {
    berth_context_destroy(suite.context);
    EXPECT_OK(NULL, berth_context_create(NULL, &suite.context));
    suite.context->settings.switches = suite.group.switches;
    if (suite.group.add_backend != NULL) {
        EXPECT_OK(suite.context, suite.group.add_backend(suite.context));
    }
}

/* Oclgrind's record of initialized bytes outlives a freed buffer, and is replaced by any write to
 * part of one. So an isolated case has a context of its own, and a buffer for each tensor. */
static void run_case(void **state) {
    suite.begun++;
    if (suite.group.isolated) {
        renew_context();
    }
    open_trial(&suite.current, suite.context, *state);
    suite.current.may_decline = suite.group.may_decline;
    if (suite.group.may_decline &&
        !note_acceptance(&suite.current, suite.group.device, suite.reached.accepted,
                         suite.reached.declined)) {
        skip();
    }
    if (suite.group.device != NULL) {
        check_against_reference(&suite.current, suite.group.device, suite.group.every_candidate,
                                suite.group.set);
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
        bool needed = (suite.group.device != NULL && kind != OP_FUSED) ||
                      bt_op_descriptor(kind)->gradient != NULL;
        /* It reaches no backend, and takes several processes: the tests in ranks/ check it. */
        needed &= !bt_op_descriptor(kind)->is_exchange;
        EXPECT(suite.reached.ops[kind] || !needed, "no case passed for %s", bt_op_name(kind));
    }
    for (int function = 0; function < UNARY_COUNT; function++) {
        EXPECT(suite.reached.unary[function], "no case passed for unary function %d", function);
    }
    for (int function = 0; function < BINARY_COUNT; function++) {
        bool needed =
            suite.group.device != NULL || bt_binary_functions[function].domain != ON_INTEGERS;
        EXPECT(suite.reached.binary[function] || !needed, "no case passed for binary function %d",
               function);
    }
    for (int method = 0; suite.group.device != NULL && method < METHOD_COUNT; method++) {
        EXPECT(suite.reached.methods[method], "no case passed for update method %d", method);
    }
}

static void some_op_was_accepted(void **state) {
    (void)state;
    bool any = false;
    for (op_kind kind = 0; kind < OP_COUNT; kind++) {
        any |= suite.reached.accepted[kind];
        if (suite.reached.accepted[kind]) {
            print_message("== it runs %s%s\n", bt_op_name(kind),
                          suite.reached.declined[kind] ? ", in some cases" : "");
        }
    }
    EXPECT(any, "%s declined every op, so nothing was checked", suite.group.device);
}

static bool has_product(const trial *probe) {
    bool found = false;
    for (size_t n = 0; n < probe->graph->nodes.count; n++) {
        found |= bt_operation_is_product(&probe->graph->nodes.items[n]->op);
    }
    return found;
}

static bool is_selected(const test_case *spec) {
    trial probe;
    open_trial(&probe, suite.context, spec);
    bool product = has_product(&probe);
    bool small = is_small_trial(&probe);
    close_trial(&probe);
    /* Bytes are read as words, and Oclgrind cannot see that a last word's spare bytes are unused.
     */
    const input_spec *table = &spec->inputs[0];
    if (suite.group.isolated && table->dtype == BERTH_UINT8 &&
        berth_shape_count(table->shape) % 4 != 0) {
        return false;
    }
    return (small || !suite.group.small_only) && (product || !suite.group.products_only) &&
           (suite.group.device != NULL || spec->check == CHECK_GRADIENTS);
}

void filter_cases(case_filter filter) {
    suite.filter = filter;
    cmocka_set_test_filter(filter.name);
}

size_t cases_begun(void) {
    return suite.begun;
}

static bool is_this_shards(void) {
    const case_filter *filter = &suite.filter;
    return filter->shards <= 1 ||
           suite.dealt++ % (size_t)filter->shards == (size_t)filter->shard - 1;
}

/* Appends this shard's cases to `tests`, and returns how many the group has in all shards. */
static size_t list_cases(struct CMUnitTest *tests, size_t *count) {
    const case_group *group = &suite.group;
    size_t place = (size_t)group->first;
    size_t selected = 0;
    for (size_t i = 0; i < case_count(); i++) {
        const test_case *spec = case_at(i);
        if (group->chosen != NULL ? group->chosen[i]
                                  : is_selected(spec) && is_sampled(place++, group->stride)) {
            selected++;
            if (is_this_shards()) {
                tests[(*count)++] =
                    (struct CMUnitTest){spec->name, run_case, NULL, end_case, (void *)spec};
            }
        }
    }
    return selected;
}

int run_group(case_group group) {
    if (suite.filter.title != NULL && strcmp(suite.filter.title, group.title) != 0) {
        return 0;
    }
    suite.group = group;
    renew_context();
    suite.reached = (coverage){0};
    print_message("== %s: %s\n", group.device != NULL ? group.device : "reference", group.title);
    struct CMUnitTest *tests = test_memory(case_count() + 1, sizeof *tests);
    size_t count = 0;
    int failures = 0;
    if (list_cases(tests, &count) == 0) {
        print_error("the group \"%s\" selects no case\n", group.title);
        failures++;
    }
    bool is_whole = !group.products_only && group.stride <= 1 && group.chosen == NULL &&
                    suite.filter.shards <= 1;
    if (group.may_decline) {
        tests[count++] = (struct CMUnitTest)cmocka_unit_test(some_op_was_accepted);
    } else if (is_whole) {
        tests[count++] = (struct CMUnitTest)cmocka_unit_test(every_op_has_a_case);
    }
    failures += _cmocka_run_group_tests(group.title, tests, count, NULL, NULL);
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
            if (!is_this_shards()) {
                continue;
            }
            suite.begun++;
            open_trial(&suite.current, suite.context, &spec);
            check_against_reference(&suite.current, suite.group.device, false, NULL);
            close_trial(&suite.current);
        }
    }
    berth_context_destroy(suite.context);
    suite.context = NULL;
}

int run_random(case_group group, int cases_a_team) {
    suite.group = group;
    suite.group.switches.kernels.shares_all = true;
    suite.cases_a_team = cases_a_team;
    const struct CMUnitTest tests[] = {cmocka_unit_test(random_cases_match)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
