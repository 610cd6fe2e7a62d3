/* Cases of the ops that work along axes: reductions, scans, sorting, taking and scattering. */
#include "conformance/notation.h"

static void reduce(const test_case *self, berth_graph *graph, berth_tensor **in,
                   berth_tensor **out) {
    out[0] = berth_op_reduce(graph, in[0], self->reduction, self->axes, self->axis_count, false);
}

static void scan(const test_case *self, berth_graph *graph, berth_tensor **in, berth_tensor **out) {
    const scan_attributes *how = &self->attributes.scan;
    out[0] = (how->function == COMBINE_SUM ? berth_op_cumsum : berth_op_cumprod)(
        graph, in[0], self->axes[0], how->exclusive, how->reverse);
}

/* A long product of odd integers never becomes 0, so it shows a factor that is lost. */
static void multiply_odd(const test_case *self, berth_graph *graph, berth_tensor **in,
                         berth_tensor **out) {
    berth_tensor *one = berth_op_constant(graph, BERTH_INT32, BERTH_SCALAR, 1);
    berth_tensor *odd = berth_op_add(graph, berth_op_add(graph, in[0], in[0]), one);
    reduce(self, graph, &odd, out);
    out[1] = berth_op_cumprod(graph, odd, self->axes[0], true, true);
}

/* Factors so near 1 that a product of hundreds stays in range. */
static void multiply_near_one(const test_case *self, berth_graph *graph, berth_tensor **in,
                              berth_tensor **out) {
    berth_tensor *factors = berth_op_affine(graph, in[0], 0.1, 1);
    reduce(self, graph, &factors, out);
    out[1] = berth_op_cumprod(graph, factors, self->axes[0], false, false);
}

static void sort(const test_case *self, berth_graph *graph, berth_tensor **in, berth_tensor **out) {
    bool descending = self->attributes.sort.descending;
    out[0] = berth_op_sort(graph, in[0], self->axes[0], descending);
    if (self->check == CHECK_FORWARD) {
        out[1] = berth_op_argsort(graph, in[0], self->axes[0], descending);
    }
}

/* Zeros of both signs tie. */
static void sort_products(const test_case *self, berth_graph *graph, berth_tensor **in,
                          berth_tensor **out) {
    berth_tensor *products = berth_op_multiply(graph, in[0], in[1]);
    sort(self, graph, &products, out);
}

static void top_k(const test_case *self, berth_graph *graph, berth_tensor **in,
                  berth_tensor **out) {
    berth_tensor *places = NULL;
    berth_op_top_k(graph, in[0], self->attributes.sort.count, out, &places);
    out[1] = self->check == CHECK_FORWARD ? places : NULL;
}

static void take(const test_case *self, berth_graph *graph, berth_tensor **in, berth_tensor **out) {
    out[0] = berth_op_take(graph, in[0], in[1], self->axes[0]);
}

static void take_along(const test_case *self, berth_graph *graph, berth_tensor **in,
                       berth_tensor **out) {
    out[0] = berth_op_take_along_axis(graph, in[0], in[1], self->axes[0]);
}

static void scatter(const test_case *self, berth_graph *graph, berth_tensor **in,
                    berth_tensor **out) {
    bool replaces = self->attributes.scatter.replaces;
    out[0] = berth_op_scatter(graph, in[0], in[1], in[2], self->axes[0],
                              replaces ? BERTH_SCATTER_REPLACE : BERTH_SCATTER_ADD);
}

#define OVER(name, ...) \
    .reduction = BERTH_REDUCE_##name, .axes = {__VA_ARGS__}, \
    .axis_count = COUNT_OF(((int[]){__VA_ARGS__}))
#define ALONG(axis) .axes = {axis}
#define SCAN(function, ...) .attributes.scan = {COMBINE_##function, __VA_ARGS__}
#define DESCENDING .attributes.sort.descending = true
#define TOP(k) .attributes.sort.count = (k)
#define REPLACING .attributes.scatter.replaces = true
#define LARGE_INTS(...) INTS(-1000000000, 1000000000, __VA_ARGS__)

static const test_case cases[] = {
    {"sum over axes apart", reduce, {FLOATS(3, 5, 1, 7, 2)}, OVER(SUM, -2, 0)},
    {"mean over axes apart", reduce, {FLOATS(3, 5, 7)}, OVER(MEAN, 0, 2)},
    {"least over axes apart", reduce, {FILLED(DISTINCT, 3, 5, 7)}, OVER(MIN, 0, 2)},
    {"tied maxima over axes apart", reduce, {FILLED(TIED, 3, 5, 7)}, KINKED, OVER(MAX, 0, 2)},
    {"least with NaN", reduce, {FILLED(WITH_NAN, 9, 5)}, FORWARD, OVER(MIN, 1)},
    {"any", reduce, {FILLED(TIED, 37, 2)}, FORWARD, OVER(ANY, 1)},
    {"all of ints", reduce, {INTS(-1, 3, 2, 37)}, FORWARD, OVER(ALL, 0)},
    {"product", reduce, {POSITIVE(3, 5, 7)}, OVER(PRODUCT, 1)},
    {"product of one", reduce, {FLOATS(1)}, OVER(PRODUCT, 0)},
    {"product with zeros", reduce, {FILLED(TIED, 37, 3)}, OVER(PRODUCT, 1)},
    {"products of many floats", multiply_near_one, {FLOATS(3, 201)}, OVER(PRODUCT, 1)},
    {"products of many ints", multiply_odd, {INTS(-9, 9, LONG)}, FORWARD, OVER(PRODUCT, 0)},
    {"sum of ints", reduce, {LARGE_INTS(3, 5, 7)}, FORWARD, OVER(SUM, 1)},
    {"sum of all ints", reduce, {LARGE_INTS(37, 61)}, FORWARD, OVER(SUM, 0, 1)},
    {"sum of many ints", reduce, {LARGE_INTS(LONG, 5)}, FORWARD, OVER(SUM, 0)},
    {"mean of ints", reduce, {INTS(0, 99, 3, 37)}, FORWARD, OVER(MEAN, 1)},
    {"largest of negative ints", reduce, {INTS(-999, -1, 7, 301)}, FORWARD, OVER(MAX, 0)},
    {"least of many ints", reduce, {LARGE_INTS(2, LONG)}, FORWARD, OVER(MIN, 1)},
    {"argmax of a middle axis", reduce, {FILLED(TIED, 3, 5, 7)}, FORWARD, OVER(ARGMAX, 1)},
    {"argmin with NaN", reduce, {FILLED(WITH_NAN, 9, 7)}, FORWARD, OVER(ARGMIN, 1)},
    {"argmin of ints", reduce, {LARGE_INTS(37, 5)}, FORWARD, OVER(ARGMIN, 0)},
    {"argmax of many", reduce, {FLOATS(LONG, 3)}, FORWARD, OVER(ARGMAX, 0)},

    {"cumsum", scan, {FLOATS(3, 5, 7)}, ALONG(1)},
    {"cumsum of one", scan, {FLOATS(1)}},
    {"cumsum backward", scan, {FLOATS(5, 131, 3)}, ALONG(1), SCAN(SUM, .reverse = true)},
    {"exclusive cumsum of wide rows", scan, {FLOATS(3, 301)}, SCAN(SUM, .exclusive = true)},
    {"cumsum of many", scan, {POSITIVE(LONG)}},
    {"cumsum with NaN", scan, {FILLED(WITH_NAN, 5, 7)}, FORWARD, ALONG(-1)},
    {"cumsum of ints", scan, {LARGE_INTS(3, 131)}, FORWARD, ALONG(1), SCAN(SUM, true, true)},
    {"cumprod with zeros", scan, {FILLED(TIED, 37, 4)}, ALONG(1), SCAN(PRODUCT, false, false)},
    {"exclusive cumprod backward", scan, {FILLED(TIED, 4, 37)}, SCAN(PRODUCT, true, true)},

    {"sort", sort, {FILLED(DISTINCT, 3, 37)}, ALONG(-1)},
    {"sort one", sort, {FLOATS(1)}},
    {"sort a middle axis down", sort, {FILLED(DISTINCT, 3, 71, 7)}, ALONG(1), DESCENDING},
    {"sort ties", sort, {FILLED(TIED, 3, 131)}, KINKED, ALONG(1)},
    {"sort zeros down", sort_products, {FILLED(TIED, 37), FLOATS(37)}, FORWARD, DESCENDING},
    {"sort with NaN", sort, {FILLED(WITH_NAN, 131)}, FORWARD},
    {"sort with NaN down", sort, {FILLED(WITH_NAN, 37)}, FORWARD, DESCENDING},
    {"sort ints", sort, {LARGE_INTS(131, 3)}, FORWARD},
    {"sort many with ties", sort, {INTS(-999, 999, LONG, 2)}, FORWARD, DESCENDING},
    {"top 3", top_k, {FILLED(DISTINCT, 5, 37)}, TOP(3)},
    {"top 71 of many with ties", top_k, {HALVES(-999, 999, 3, LONG)}, FORWARD, TOP(71)},
    {"top 1001 of many", top_k, {FLOATS(LONG)}, FORWARD, TOP(1001)},

    {"take rows", take, {FLOATS(9, 5), INTS(-11, 11, 3, 7)}},
    {"take rows of ints", take, {LARGE_INTS(9, 5), INTS(-9, 9, 7)}, FORWARD},
    {"take from a middle axis", take, {FLOATS(3, 9, 19), INTS(-11, 11, 2, 15)}, ALONG(1)},
    {"take columns", take, {FLOATS(7, 5), INTS(-5, 5, 131)}, ALONG(-1)},
    {"take along one", take_along, {FLOATS(1), INTS(-1, 1, 1)}},
    {"take along rows", take_along, {FLOATS(7, 5), INTS(-7, 7, 7, 11)}, ALONG(1)},
    {"take along a middle axis", take_along, {FLOATS(3, 5, 19), INTS(-5, 5, 3, 7, 19)}, ALONG(1)},
    {"take along, broadcast", take_along, {FLOATS(1, 3, 5, 2), INTS(0, 5, 4, 1, 7, 1)}, ALONG(2)},
    {"take along ints", take_along, {LARGE_INTS(5, 7), INTS(-6, 6, 3, 7)}, FORWARD},
    {"take a few cells often", take_along, {FLOATS(37), INTS(0, 37, 2001)}},
    {"take a few cells very often", take_along, {FLOATS(2, 3), INTS(-1, 2, 2, LONG)}, ALONG(1)},

    {"scatter one", scatter, {FLOATS(1), INTS(0, 1, 1), FLOATS(1)}},
    {"scatter", scatter, {FLOATS(3, 5, 19), INTS(-6, 6, 3, 7, 19), FLOATS(3, 7, 19)}, ALONG(1)},
    {"scatter rows", scatter, {FLOATS(9, 37), INTS(-9, 9, 21, 1), FLOATS(21, 37)}},
    {"scatter ints",
     scatter,
     {LARGE_INTS(3, 5), INTS(0, 5, 3, 37), LARGE_INTS(37)},
     FORWARD,
     ALONG(1)},
    {"scatter to many cells", scatter, {FLOATS(LONG), INTS(-LONG, LONG, 9001), FLOATS(9001)}},
    {"scatter very many", scatter, {FLOATS(3, 2), INTS(0, 2, LONG, 2), POSITIVE(LONG, 2)}, KINKED},
    {"scatter very many ints",
     scatter,
     {LARGE_INTS(3), INTS(0, 3, LONG), LARGE_INTS(LONG)},
     FORWARD},
    {"replace", scatter, {FLOATS(3, 9), INTS(-11, 11, 3, 7), FLOATS(3, 7)}, ALONG(1), REPLACING},
    {"replace rows", scatter, {FLOATS(9, 37), INTS(-9, 9, 11, 1), FLOATS(11, 37)}, REPLACING},
    {"replace very many ints",
     scatter,
     {LARGE_INTS(37), INTS(0, 31, LONG), LARGE_INTS(LONG)},
     FORWARD,
     REPLACING},
};

const case_table axis_cases = {cases, COUNT_OF(cases)};
