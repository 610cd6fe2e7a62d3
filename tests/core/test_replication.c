/* What the replication pass makes of a step that was written for one share. */
#include "core/compiler/replication.h"
#include "core/device/variable.h"
#include "core/ops/state/shares.h"
#include "support/support.h"

enum { SAMPLES = 6 };

typedef struct {
    berth_variable *weight;
    berth_variable *velocity;
    berth_variable *total;
    berth_variable *steps;
    int rounds;
    int64_t odd_count; /* A share of this size leaves out its score. */
    berth_tensor *x;
} toy_step;

/* Each round reads the weight that the one before it left, as a GAN's generator does. */
static void build_toy(void *user, berth_graph *graph) {
    toy_step *self = user;
    self->x = berth_graph_input(graph, "x", BERTH_FLOAT32, BERTH_SHAPE(SAMPLES));
    berth_tensor *x = bt_share_rows(graph, self->x, BERTH_FLOAT32, 1);
    berth_tensor *weight = berth_graph_variable(graph, self->weight);
    berth_tensor *velocity = berth_graph_variable(graph, self->velocity);
    for (int round = 0; round < self->rounds; round++) {
        berth_tensor *sum = berth_op_sum(graph, berth_op_multiply(graph, x, weight), 0, -1);
        if (graph->share.count != self->odd_count) {
            berth_op_blend(graph, berth_graph_variable(graph, self->total),
                           bt_shares_subtotal(graph, sum), 1, 1);
        }
        berth_op_blend(graph, velocity, bt_shares_reduce(graph, sum), 0.9, 1);
        berth_op_blend(graph, weight, velocity, 1, -0.1);
        bt_shares_broadcast(graph, weight);
    }
    berth_op_advance(graph, berth_graph_variable(graph, self->steps), 1, SAMPLES);
}

static berth_graph *replicate_toy(berth_context *context, const device_group *group, toy_step toy) {
    const tensor_type scalar = {BERTH_FLOAT32, BERTH_SCALAR};
    EXPECT_OK(context, bt_variable_create(context, "weight", scalar, &toy.weight));
    EXPECT_OK(context, bt_variable_create(context, "velocity", scalar, &toy.velocity));
    EXPECT_OK(context, bt_variable_create(context, "total", scalar, &toy.total));
    EXPECT_OK(context, bt_variable_create(context, "steps",
                                          (tensor_type){BERTH_INT32, BERTH_SHAPE(2)}, &toy.steps));
    berth_graph *graph = make_graph(context);
    bt_replicate(graph, &(replication_request){group, SAMPLES, 1, build_toy, &toy, &toy.x, 1});
    assert_ptr_equal(toy.x->graph, graph);
    berth_variable_destroy(toy.weight);
    berth_variable_destroy(toy.velocity);
    berth_variable_destroy(toy.total);
    berth_variable_destroy(toy.steps);
    return graph;
}

/* Each node's name and replica, with a mark on those that close. */
static void expect_nodes(berth_graph *graph, const char *expected) {
    EXPECT_OK(graph->context, berth_graph_status(graph));
    char text[1000] = "";
    for (size_t n = 0; n < graph->nodes.count; n++) {
        const graph_node *node = graph->nodes.items[n];
        bt_text_append(text, sizeof text, "%s%s@%zu%s", n > 0 ? " " : "", node->stem, node->replica,
                       node->closes ? "!" : "");
    }
    assert_string_equal(text, expected);
    berth_graph_destroy(graph);
}

static const device_group pair = {2, .shares = {1, 2}};

static void a_whole_batch_gets_no_op_for_sharing(void **state) {
    expect_nodes(
        replicate_toy(*state, NULL, (toy_step){.rounds = 1}),
        "multiply@0 reduce@0 total_update@0 velocity_update@0 weight_update@0 steps_update@0");
}

static void what_waits_for_a_sum_closes_the_step_unless_a_share_waits_for_it(void **state) {
    expect_nodes(replicate_toy(*state, &pair, (toy_step){.rounds = 2}),
                 "gather@0 multiply@0 reduce@0 gather@1 multiply@1 reduce@1 "
                 "sum_of_shares@0 velocity_update@0 weight_update@0 "
                 "multiply@0 reduce@0 multiply@1 reduce@1 steps_update@0 "
                 "sum_of_shares@0! sum_of_shares@0! sum_of_shares@0! "
                 "total_update@0! total_update@0! velocity_update@0! weight_update@0!");
}

static void a_later_rank_takes_the_weights_in_place_of_updating_them(void **state) {
    const berth_ranks ranks = {sizeof ranks, .rank = 1, .count = 2};
    const device_group group = {1, .shares = {1}, .ranks = &ranks};
    expect_nodes(replicate_toy(*state, &group, (toy_step){.rounds = 2}),
                 "gather@0 multiply@0 reduce@0 exchange@0 exchange@0 weight_update@0 "
                 "multiply@0 reduce@0 steps_update@0 exchange@0! total_update@0! total_update@0! "
                 "exchange@0! weight_update@0!");
}

static void shares_that_join_in_different_ways_are_refused(void **state) {
    berth_graph *graph = replicate_toy(*state, &pair, (toy_step){.rounds = 1, .odd_count = 4});
    EXPECT_FAILURE(*state, berth_graph_status(graph), BERTH_ERROR_ARGUMENT,
                   "the shares of the batch differ at sum_of_shares");
    berth_graph_destroy(graph);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CONTEXT_TEST(a_whole_batch_gets_no_op_for_sharing),
        CONTEXT_TEST(what_waits_for_a_sum_closes_the_step_unless_a_share_waits_for_it),
        CONTEXT_TEST(a_later_rank_takes_the_weights_in_place_of_updating_them),
        CONTEXT_TEST(shares_that_join_in_different_ways_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
