/* Cases of counters, random numbers and blending. */
#include "conformance/notation.h"

#define BATCH(count, rows, shuffle) \
    .op = OP_BATCH_INDICES, .attributes.batch = {SEED, count, rows, shuffle}
#define RANDOM(normal, offset, scale, ...) \
    FORWARD, .op = OP_RANDOM, .attributes.random = {SHAPE(__VA_ARGS__), SEED, normal, offset, scale}

static const test_case cases[] = {
    {"advance", one_op, {COUNTER(5, 2)}, FORWARD, .op = OP_ADVANCE, .attributes.advance = {3, 9}},
    {"advance by a lap",
     one_op,
     {COUNTER(6, 2)},
     FORWARD,
     .op = OP_ADVANCE,
     .attributes.advance = {3, 9}},
    {"batch in order", one_op, {COUNTER(130, 4)}, FORWARD, BATCH(131, 200, false)},
    {"batch shuffled", one_op, {COUNTER(59000, 4)}, FORWARD, BATCH(131, 60000, true)},
    {"batch of the only row", one_op, {COUNTER(0, 1)}, FORWARD, BATCH(1, 1, true)},
    {"batch of the most rows",
     one_op,
     {COUNTER(INT32_MAX - 9, 1)},
     FORWARD,
     BATCH(9, INT32_MAX, true)},
    {"dropout",
     one_op,
     {FLOATS(7, 149), COUNTER(77, 1)},
     .op = OP_DROPOUT,
     .attributes.dropout = {SEED, 1U << 30, 1.5F}},
    {"dropout of one",
     one_op,
     {FLOATS(1), COUNTER(0, 0)},
     .op = OP_DROPOUT,
     .attributes.dropout = {SEED, 1, 2}},
    {"dropout of many",
     one_op,
     {FLOATS(LONG), COUNTER(3, 0)},
     .op = OP_DROPOUT,
     .attributes.dropout = {1, 1U << 31, 2}},
    {"uniform", one_op, {COUNTER(77, 1)}, RANDOM(false, -2, 5, 7, 149)},
    {"uniform of one", one_op, {COUNTER(0, 0)}, RANDOM(false, 0, 1, 1)},
    {"normal", one_op, {COUNTER(77, 1)}, RANDOM(true, 0.5F, 2, 7, 149)},
    {"normal of one", one_op, {COUNTER(0, 0)}, RANDOM(true, 0, 1, 1)},
    {"normal of many", one_op, {COUNTER(3, 0)}, RANDOM(true, 0, 1, LONG)},

    {"blend",
     one_op,
     {FLOATS(7, 37), FLOATS(7, 37)},
     FORWARD,
     .op = OP_BLEND,
     .attributes.blend = {0.75F, 0.25F}},
    {"blend of one", one_op, {SCALAR, SCALAR}, FORWARD, .op = OP_BLEND, .attributes.blend = {1, 1}},
    {"blend over NaN",
     one_op,
     {FILLED(WITH_NAN, 37), FLOATS(37)},
     FORWARD,
     .op = OP_BLEND,
     .attributes.blend = {0, 1}},
};

const case_table state_cases = {cases, COUNT_OF(cases)};
