/* The search for a cut, against brute force on random graphs and random machines. */
#include "core/auto/placement/search.h"
#include "support/machine.h"

enum { MAX_NODES = 12, DEVICES = 3, GRAPHS = 200 };

static double between(uint64_t *random, double low, double high) {
    return low * pow(high / low, random_between(random, 0, 1));
}

/* Devices that are each good at different kinds of op, so that cuts pay. */
static void make_up_costs(cost_model *costs, berth_device_kind kind, uint64_t *random) {
    *costs = bt_nominal_costs(kind);
    costs->launch *= between(random, 0.3, 3);
    costs->wait *= between(random, 0.1, 3);
    costs->upload = costs->download = 1 / between(random, 2e9, 50e9);
    for (int work = 0; work < WORK_KINDS; work++) {
        costs->rates[work][AMOUNT_BYTES] = 1 / between(random, 1e9, 300e9);
        costs->rates[work][AMOUNT_FLOPS] = 1 / between(random, 50e9, 3e12);
    }
}

static berth_tensor *add_random_op(berth_graph *graph, berth_tensor *a, berth_tensor *b,
                                   uint64_t *random) {
    switch (random_bits(random) % 6) {
    case 0:
    case 1:
        return berth_op_matmul(graph, a, b, NULL, BERTH_TRANSPOSE_NONE);
    case 2:
        return berth_op_add(graph, a, b);
    case 3:
        return berth_op_tanh(graph, a);
    case 4:
        return berth_op_softmax(graph, a);
    default:
        return berth_op_relu(graph, a);
    }
}

/* Every tensor that nothing reads is an output, so that each node is needed. */
static size_t make_random_graph(berth_graph *graph, berth_tensor **outputs, uint64_t *random) {
    int64_t side = (int64_t)between(random, 64, 2048);
    berth_tensor *tensors[MAX_NODES + 1] = {
        berth_graph_input(graph, "x", BERTH_FLOAT32, BERTH_SHAPE(side, side))};
    bool is_read[MAX_NODES + 1] = {true};
    size_t nodes = 3 + random_bits(random) % (MAX_NODES - 2);
    for (size_t n = 1; n <= nodes; n++) {
        size_t a = n - 1 - random_bits(random) % (n < 3 ? n : 3);
        size_t b = random_bits(random) % n;
        tensors[n] = add_random_op(graph, tensors[a], tensors[b], random);
        is_read[a] = true;
        is_read[b] |= tensors[n]->producer->op.input_count > 1;
    }
    size_t count = 0;
    for (size_t n = 0; n <= nodes; n++) {
        outputs[count] = tensors[n];
        count += !is_read[n];
    }
    return count;
}

static double brute_force(const placement_problem *problem) {
    uint8_t mapping[MAX_NODES + 1] = {0};
    double best = INFINITY;
    while (mapping[problem->group_count] == 0) {
        estimate parts = bt_estimate(problem, mapping);
        best = fmin(best, parts.startup + problem->steps * step_seconds(&parts));
        for (size_t g = 0; ++mapping[g] == DEVICES; g++) {
            mapping[g] = 0;
        }
    }
    return best;
}

static double excess_over_best(berth_context *context, uint64_t *random, bool *is_split) {
    berth_graph *graph = make_graph(context);
    berth_tensor *outputs[MAX_NODES + 1];
    const computation source = {graph, outputs, make_random_graph(graph, outputs, random)};
    placer placing = {0};
    placement_search *search = test_memory(1, sizeof *search);
    EXPECT_OK(context, bt_placer_open(&placing, source, &(placement_request){0}));
    EXPECT_OK(context, bt_search_open(search, &placing, (search_scope){.may_cut = true}));
    assert_int_equal(search->problem.place_count, DEVICES);
    const candidate_placement *found = bt_best_candidate(search, NULL);
    *is_split = found->is_split;
    double excess = candidate_job(search, found) / brute_force(&search->problem) - 1;
    bt_search_close(search);
    free(search);
    bt_placer_close(&placing);
    berth_graph_destroy(graph);
    return excess;
}

static void the_search_comes_within_a_twentieth_of_the_best_placement(void **state) {
    (void)state;
    test_machine *machine =
        machine_start((sim_machine){&sim_cpu, {sim_discrete, sim_external}, 2}, NULL);
    berth_context *context = machine->context;
    EXPECT_OK(context, bt_discover_all(context));
    cost_model costs[DEVICES];
    uint64_t random = 1;
    double worst = 0;
    int cuts = 0;
    for (int trial = 0; trial < GRAPHS; trial++) {
        for (size_t d = 0; d < DEVICES; d++) {
            make_up_costs(&costs[d], context->devices.items[d]->info.kind, &random);
            context->devices.items[d]->costs = &costs[d];
        }
        bool is_split = false;
        double excess = excess_over_best(context, &random, &is_split);
        EXPECT(excess >= -1e-9 && excess <= 0.05, "graph %d is %.1f%% above the best", trial,
               100 * excess);
        worst = fmax(worst, excess);
        cuts += is_split;
    }
    print_message("%d of %d graphs were cut, and the worst was %.1f%% above the best\n", cuts,
                  GRAPHS, 100 * worst);
    EXPECT(cuts > GRAPHS / 4, "only %d graphs were cut, which tests too little", cuts);
    machine_stop(machine);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_search_comes_within_a_twentieth_of_the_best_placement),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
