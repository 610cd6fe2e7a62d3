/* Cases of the ops that make, convert, select and move elements. */
#include "conformance/notation.h"

/* A view, and one tensor that is used twice, so that two gradients must be added. */
static void view_used_twice(const test_case *self, berth_graph *graph, berth_tensor **in,
                            berth_tensor **out) {
    (void)self;
    berth_tensor *view = berth_op_reshape(graph, in[0], BERTH_SHAPE(5, 3));
    out[0] = berth_op_multiply(graph, view, berth_op_tanh(graph, view));
}

static void permute(const test_case *self, berth_graph *graph, berth_tensor **in,
                    berth_tensor **out) {
    out[0] = berth_op_permute(graph, in[0], self->axes, (size_t)in[0]->type.shape.rank);
}

static void reverse(const test_case *self, berth_graph *graph, berth_tensor **in,
                    berth_tensor **out) {
    out[0] = berth_op_reverse(graph, in[0], self->axes[0]);
}

static void pad(const test_case *self, berth_graph *graph, berth_tensor **in, berth_tensor **out) {
    out[0] = berth_op_pad(graph, in[0], self->axes[0], self->edges[0], self->edges[1]);
}

static void pad2d(const test_case *self, berth_graph *graph, berth_tensor **in,
                  berth_tensor **out) {
    out[0] = berth_op_pad2d(graph, in[0], self->edges);
}

static void concatenate(const test_case *self, berth_graph *graph, berth_tensor **in,
                        berth_tensor **out) {
    out[0] = berth_op_concatenate(graph, in, (size_t)count_inputs(in), self->axes[0]);
}

/* Enough parts for a tree of three levels, with one left over on each. */
static void concatenate_many(const test_case *self, berth_graph *graph, berth_tensor **in,
                             berth_tensor **out) {
    berth_tensor *parts[MAX_INPUTS * MAX_INPUTS + 1];
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        parts[i] = in[i % 3];
    }
    out[0] = berth_op_concatenate(graph, parts, COUNT_OF(parts), self->axes[0]);
}

static void slice(const test_case *self, berth_graph *graph, berth_tensor **in,
                  berth_tensor **out) {
    const int64_t(*ends)[3] = self->slice;
    size_t count = (size_t)in[0]->type.shape.rank;
    out[0] = in[1] == NULL
                 ? berth_op_slice(graph, in[0], ends[0], ends[1], ends[2], count)
                 : berth_op_slice_update(graph, in[0], in[1], ends[0], ends[1], ends[2], count);
}

static void broadcast_to(const test_case *self, berth_graph *graph, berth_tensor **in,
                         berth_tensor **out) {
    (void)self;
    out[0] = berth_op_broadcast_to(graph, in[0], BERTH_SHAPE(2, 3, 5, 7));
}

/* The product is the epilogue of the copy. */
static void reverse_and_square(const test_case *self, berth_graph *graph, berth_tensor **in,
                               berth_tensor **out) {
    reverse(self, graph, in, out);
    out[0] = berth_op_multiply(graph, out[0], out[0]);
}

/* As floats, many of these would be NaNs and denormals. */
#define ANY_INTS(...) INTS(-9000000, 9000000, __VA_ARGS__)
#define STRIDED .slice = {{1, -1, 0}, {99, -99, -2}, {1, -2, 3}}

#define CONVERT(kind, dtype, scale) .op = OP_##kind, .attributes.convert = {BERTH_##dtype, scale}

static const test_case cases[] = {
    {"fill", one_op, {{0}}, FORWARD, .op = OP_FILL, .attributes.fill = {SHAPE(3, 131), -2.5F}},
    {"fill a scalar", one_op, {{0}}, FORWARD, .op = OP_FILL, .attributes.fill = {{0}, 7}},
    {"a view used twice", view_used_twice, {FLOATS(3, 5)}},

    {"cast bytes", one_op, {BYTES(3, 67)}, FORWARD, CONVERT(CAST, FLOAT32, 1.0F / 255)},
    {"cast one byte", one_op, {BYTES(1)}, FORWARD, CONVERT(CAST, INT32, 1)},
    {"cast ints", one_op, {INTS(-99999, 99999, 131)}, FORWARD, CONVERT(CAST, FLOAT32, 0.5F)},
    {"cast floats", one_op, {FLOATS(131)}, CONVERT(CAST, FLOAT32, 3)},
    {"cast floats to ints", one_op, {FILLED(HUGE, 131)}, FORWARD, CONVERT(CAST, INT32, 1)},
    {"gather bytes",
     one_op,
     {BYTES(12, 7, 3), INTS(0, 12, 17)},
     FORWARD,
     CONVERT(GATHER, FLOAT32, 0.25F)},
    {"gather byte labels", one_op, {BYTES(13), INTS(0, 13, 1)}, FORWARD, CONVERT(GATHER, INT32, 1)},
    {"gather large ints",
     one_op,
     {INTS(-1000000000, 1000000000, 9, 2), INTS(0, 9, 5)},
     FORWARD,
     CONVERT(GATHER, INT32, 1)},
    {"gather out of range", one_op, {FLOATS(5, 3), INTS(-3, 8, 40)}, CONVERT(GATHER, FLOAT32, 1)},
    {"gather from a large byte table",
     one_op,
     {BYTES(4001, 783), INTS(-9, 4010, 300)},
     FORWARD,
     CONVERT(GATHER, FLOAT32, 1)},
    {"gather from a large float table",
     one_op,
     {FLOATS(6001, 121), INTS(0, 6001, 300)},
     FORWARD,
     CONVERT(GATHER, FLOAT32, 1)},
    {"gather one", one_op, {FLOATS(1), INTS(0, 1, 1)}, CONVERT(GATHER, FLOAT32, 1)},
    {"gather repeated rows",
     one_op,
     {FLOATS(9, 5, 3), INTS(0, 7, 31)},
     CONVERT(GATHER, FLOAT32, 0.5F)},
    {"gather in several chunks",
     one_op,
     {FLOATS(3001, 5), INTS(-9, 3010, 9001)},
     CONVERT(GATHER, FLOAT32, 1)},
    {"gather one row very often",
     one_op,
     {FLOATS(3, 2), INTS(1, 2, LONG)},
     CONVERT(GATHER, FLOAT32, 1)},

    {"permute a matrix", permute, {FLOATS(7, 37)}, .axes = {1, 0}},
    {"permute one", permute, {FLOATS(1, 1)}, .axes = {1, 0}},
    {"permute runs", permute, {FLOATS(3, 5, 1, 2, 7)}, .axes = {1, 0, 3, 2, -1}},
    {"permute eight axes",
     permute,
     {FLOATS(2, 3, 2, 2, 3, 2, 2, 2)},
     .axes = {7, 6, 5, 4, 3, 2, 1, 0}},
    {"permute many", permute, {FLOATS(31, 43, 53)}, .axes = {2, 1, 0}},
    {"reverse the last axis", reverse, {FLOATS(3, 5, 7)}, .axes = {-1}},
    {"reverse a middle axis", reverse, {FLOATS(3, 5, 7)}, .axes = {1}},
    {"reverse many", reverse, {FLOATS(LONG)}},
    {"pad", pad, {FLOATS(3, 5, 7)}, .axes = {1}, .edges = {2, 1}},
    {"pad one", pad, {FLOATS(1)}, .edges = {1, 2}},
    {"pad a column", pad, {FLOATS(37, 1)}, .axes = {-1}, .edges = {2, 0}},
    {"cut", pad, {FLOATS(3, 5, 7)}, .axes = {2}, .edges = {-2, -4}},
    {"pad and cut to the same size", pad, {FLOATS(3, 5, 7)}, .axes = {1}, .edges = {-2, 2}},
    {"pad and cut images", pad2d, {FLOATS(2, 5, 7, 3)}, .edges = {1, -2, -3, 4}},
    {"pad many images", pad2d, {FLOATS(5, 29, 31, 11)}, .edges = {3, 3, 0, 1}},
    {"concatenate channels",
     concatenate,
     {FLOATS(2, 5, 3), FLOATS(2, 5, 1), FLOATS(2, 5, 7)},
     .axes = {-1}},
    {"concatenate rows", concatenate, {FLOATS(1, 37), FLOATS(4, 37)}},
    {"concatenate ones", concatenate, {FLOATS(1), FLOATS(1)}},
    {"concatenate large parts",
     concatenate,
     {FLOATS(3, 67, 131), FLOATS(3, 101, 131)},
     .axes = {1}},
    {"concatenate many",
     concatenate_many,
     {FLOATS(2, 1, 3), FLOATS(2, 2, 3), FLOATS(2, 3, 3)},
     .axes = {1}},
    {"slice", slice, {FLOATS(3, 5, 11)}, STRIDED},
    {"slice one", slice, {FLOATS(1)}, .slice = {{0}, {1}, {5}}},
    {"slice many", slice, {FLOATS(LONG, 3)}, .slice = {{-1, 1}, {0, 3}, {-3, 1}}},
    {"update a slice", slice, {FLOATS(3, 5, 11), FLOATS(2, 3, 3)}, STRIDED},
    {"update a slice by broadcasting", slice, {FLOATS(3, 5, 11), FLOATS(3, 1)}, STRIDED},
    {"update all of one", slice, {FLOATS(1), FLOATS(1)}, .slice = {{0}, {1}, {1}}},
    {"update a long slice", slice, {FLOATS(LONG), FLOATS(35000)}, .slice = {{-2}, {0}, {-2}}},
    {"broadcast", broadcast_to, {FLOATS(3, 1, 7)}},

    {"permute ints", permute, {ANY_INTS(7, 37)}, FORWARD, .axes = {1, 0}},
    {"reverse and square ints", reverse_and_square, {ANY_INTS(7, 37)}, FORWARD},
    {"pad ints", pad, {ANY_INTS(3, 5, 7)}, FORWARD, .axes = {1}, .edges = {2, -1}},
    {"concatenate ints", concatenate, {ANY_INTS(2, 3), ANY_INTS(2, 7)}, FORWARD, .axes = {1}},
    {"slice ints", slice, {ANY_INTS(3, 5, 11)}, FORWARD, STRIDED},
    {"update a slice of ints", slice, {ANY_INTS(3, 5, 11), ANY_INTS(2, 3, 3)}, FORWARD, STRIDED},
    {"broadcast ints", broadcast_to, {ANY_INTS(5, 1)}, FORWARD},
};

const case_table data_cases = {cases, COUNT_OF(cases)};
