/* The shorthand in which the tables of cases are written. */
#ifndef BERTH_TESTS_CONFORMANCE_NOTATION_H
#define BERTH_TESTS_CONFORMANCE_NOTATION_H

#include "conformance/cases.h"

/* The formatter would spread these initializers over many lines each. */
// clang-format off
#define SHAPE(...) {sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t), {__VA_ARGS__}}
#define FILLED(fill, ...) {BERTH_FLOAT32, SHAPE(__VA_ARGS__), FILL_##fill}
#define FLOATS(...) FILLED(SMOOTH, __VA_ARGS__)
#define POSITIVE(...) FILLED(POSITIVE, __VA_ARGS__)
#define SCALAR {BERTH_FLOAT32, {0}, FILL_POSITIVE}
#define INTS(low, high, ...) {BERTH_INT32, SHAPE(__VA_ARGS__), FILL_INTEGERS, low, high}
#define BETWEEN(low, high, ...) {BERTH_FLOAT32, SHAPE(__VA_ARGS__), FILL_BETWEEN, low, high}
#define HALVES(low, high, ...) {BERTH_FLOAT32, SHAPE(__VA_ARGS__), FILL_HALVES, low, high}
#define BYTES(...) {BERTH_UINT8, SHAPE(__VA_ARGS__), FILL_INTEGERS, 0, 256}
#define COUNTER(count, lap) {BERTH_INT32, SHAPE(2), FILL_COUNTER, count, lap}
// clang-format on

#define FORWARD .check = CHECK_FORWARD
#define KINKED .check = CHECK_SUBGRADIENTS
#define SAME .padding = BERTH_PADDING_SAME
#define SEED 0x123456789ABCDEF0U
#define LONG 70001

#endif
