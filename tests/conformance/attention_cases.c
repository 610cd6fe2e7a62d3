/* Cases of attention. Inputs are batch x steps x heads x size: the query, the key and the value. */
#include "conformance/notation.h"

static void attend(const test_case *self, berth_graph *graph, berth_tensor **in,
                   berth_tensor **out) {
    (void)self;
    out[0] = berth_op_attention(graph, in[0], in[1], in[2], NULL, in[3], 0.7, false);
}

static void attend_causally(const test_case *self, berth_graph *graph, berth_tensor **in,
                            berth_tensor **out) {
    (void)self;
    out[0] = berth_op_attention(graph, in[0], in[1], in[2], in[3], NULL, 1.3, true);
}

#define HEADS(batch, queries, keys, heads, key_size, value_size) \
    FLOATS(batch, queries, heads, key_size), FLOATS(batch, keys, heads, key_size), \
        FLOATS(batch, keys, heads, value_size)

static const test_case cases[] = {
    {"attention", attend, {HEADS(2, 7, 5, 3, 5, 3)}},
    {"attention to one key", attend, {HEADS(1, 4, 1, 1, 1, 1)}},
    {"attention in several panels", attend, {HEADS(1, 83, 13, 2, 16, 67)}},
    {"attention with heads of one vector", attend, {HEADS(1, 67, 19, 1, 16, 8)}},
    {"attention with long heads", attend, {HEADS(1, 5, 3, 1, 259, 2)}},
    {"attention to many keys", attend, {HEADS(1, 4, 4099, 1, 2, 3)}, KINKED},
    {"attention of many queries", attend, {HEADS(1, LONG, 3, 1, 1, 1)}, KINKED},
    {"attention saturated",
     attend,
     {FILLED(HUGE, 1, 9, 1, 1), FLOATS(1, 7, 1, 1), FLOATS(1, 7, 1, 3)},
     FORWARD},
    {"attention keeps NaN",
     attend,
     {FILLED(WITH_NAN, 1, 13, 2, 2), FLOATS(1, 5, 2, 2), FLOATS(1, 5, 2, 3)},
     FORWARD},
    {"attention with queries that have no key",
     attend,
     {HEADS(2, 67, 3, 2, 3, 2), INTS(0, 2, 2, 2, 67, 3)}},
    {"attention with masked keys", attend, {HEADS(3, 5, 261, 2, 2, 2), INTS(0, 2, 3, 1, 1, 261)}},
    {"attention with masked queries", attend, {HEADS(2, 7, 5, 3, 5, 3), INTS(0, 2, 7, 1)}},
    {"attention, causal and grouped",
     attend_causally,
     {FLOATS(2, 7, 4, 3), FLOATS(2, 7, 2, 3), FLOATS(2, 7, 2, 3)}},
    {"attention with a bias", attend_causally, {HEADS(2, 7, 5, 3, 5, 3), FLOATS(3, 7, 5)}},
};

const case_table attention_cases = {cases, COUNT_OF(cases)};
