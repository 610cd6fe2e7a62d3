/* The cases that every backend is checked against. Each op has odd sizes and size 1, and each sum
 * has a case of over 65,535 terms, where lavapipe would silently end a plain loop. Gradient ops are
 * reached by differentiating. */
#ifndef BERTH_TESTS_CONFORMANCE_CASES_H
#define BERTH_TESTS_CONFORMANCE_CASES_H

#include "core/graph/graph.h"

/* How an input is filled. */
typedef enum {
    FILL_SMOOTH,   /* From -1 to 1, but not near 0 or +-0.5, where functions have their kinks. */
    FILL_WIDE,     /* From -8 to 8, but not near a multiple of 0.5. */
    FILL_POSITIVE, /* From 0.5 to 1.5, so that a long sum cannot lose a term unnoticed. */
    FILL_DISTINCT, /* No two within 0.01, so that a small change leaves the largest the largest. */
    FILL_TIED,     /* Only 0, 1 and 2. */
    FILL_HUGE,     /* Up to +-200, far into the saturation of exp and tanh. */
    FILL_OFFSET,   /* 100 +- 1, where a one-pass variance would cancel. */
    FILL_WITH_NAN, /* As FILL_SMOOTH, with a NaN now and then. */
    FILL_BETWEEN,  /* From `low` to `high`. */
    FILL_HALVES,   /* The multiples of 0.5 from `low` up to but not including `high`. */
    FILL_TENS,     /* `low`, then 10 more each time. */
    FILL_INTEGERS, /* From `low` up to but not including `high`. */
    FILL_COUNTER   /* The count `low` and the lap `high`. */
} fill_kind;

typedef struct {
    berth_dtype dtype; /* 0 ends the list. */
    berth_shape shape;
    fill_kind fill;
    int32_t low;
    int32_t high;
} input_spec;

/* What is checked besides the results and the inputs' values after the run. */
typedef enum {
    CHECK_GRADIENTS,    /* Gradients, against the reference's and against finite differences. */
    CHECK_SUBGRADIENTS, /* Gradients against the reference's only: there are kinks or saturation. */
    CHECK_FORWARD
} check_level;

typedef struct test_case test_case;

struct test_case {
    const char *name;
    /* Adds the ops, and sets as many results as there are: none for an update. */
    void (*build)(const test_case *self, berth_graph *graph, berth_tensor **in, berth_tensor **out);
    input_spec inputs[MAX_INPUTS];
    check_level check;

    /* Whichever of these its `build` reads. */
    op_kind op;
    const char *text; /* A formula of the inputs a, b, c and so on. */
    op_attributes attributes;
    int axes[BERTH_MAX_RANK];
    size_t axis_count;
    int64_t slice[3][3]; /* Starts, stops and steps. */
    int64_t edges[4];
    int64_t size[2];
    int64_t pool[2];
    int64_t strides[2];
    int64_t dilation[2];
    berth_reduction reduction;
    berth_padding padding;
    berth_interpolation interpolation;
    berth_fill_mode fill_mode;
    berth_cell cell;
    unsigned features; /* Bits that its table defines. */
};

typedef struct {
    const test_case *cases;
    size_t count;
} case_table;

/* A convolution or a matrix product of random sizes, whose name is stored in `name`. A library has
 * many kernels behind one call, and a table of chosen cases reaches few of them. */
test_case random_case(uint64_t seed, short_text *name);

/* The builders that are shared: any single op, and a convolution or pool. */
void one_op(const test_case *self, berth_graph *graph, berth_tensor **in, berth_tensor **out);
void sliding(const test_case *self, berth_graph *graph, berth_tensor **in, berth_tensor **out);

/* A copy, which stands for a model's next layer: without it, a result's last function would be
 * fused with its own gradient. */
berth_tensor *passed_on(berth_graph *graph, berth_tensor *x);

int count_inputs(berth_tensor *const *in);
berth_window_options window_options(const test_case *self);

extern const case_table data_cases;
extern const case_table axis_cases;
extern const case_table elementwise_cases;
extern const case_table formula_cases;
extern const case_table statistics_cases;
extern const case_table attention_cases;
extern const case_table product_cases;
extern const case_table method_cases;
extern const case_table epilogue_cases;
extern const case_table operand_cases;
extern const case_table chain_cases;
extern const case_table image_cases;
extern const case_table recurrent_cases;
extern const case_table state_cases;
extern const case_table optimizer_cases;

/* The cases of all those tables, as one list. */
size_t case_count(void);
const test_case *case_at(size_t place);

#endif
