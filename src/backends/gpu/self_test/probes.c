/* Builds the self-test's graphs. Each costs a driver a kernel or two to compile, so they are few.
 * Their sizes are odd, so that edges are reached, and fill the largest tile. */
#include "backends/gpu/self_test/probes.h"

#include "backends/gpu/products/tiling.h"
#include "berth/graph.h"
#include "core/device/context.h"
#include "core/device/variable.h"

#define FLOATS(...) berth_graph_input(graph, "x", BERTH_FLOAT32, BERTH_SHAPE(__VA_ARGS__))
#define INTEGERS(count) berth_graph_input(graph, "i", BERTH_INT32, BERTH_SHAPE(count))

static berth_tensor *add_weight(berth_graph *graph, berth_shape shape) {
    berth_variable *variable = NULL;
    if (bt_variable_create(graph->context, "w", (tensor_type){BERTH_FLOAT32, shape}, &variable) !=
        BERTH_OK) {
        bt_graph_fail(graph, &graph->context->error);
        return NULL;
    }
    berth_tensor *weight = berth_graph_variable(graph, variable);
    berth_variable_destroy(variable);
    return weight;
}

/* A chain of functions, and beside it a step of Adam. Some drivers' tanh overflows. */
static void light_ops(berth_graph *graph) {
    berth_tensor *x = berth_op_multiply(graph, FLOATS(5, 7, 31), FLOATS(5, 1, 31));
    berth_op_tanh(graph, berth_op_affine(graph, berth_op_exp(graph, x), 90, -130));
    berth_op_dropout(graph, x, INTEGERS(2), 0.25, 1);
    const op_attributes adam = {.update = {METHOD_ADAM, .beta_1 = 0.9, .beta_2 = 0.999,
                                           .epsilon = 1e-7, .accumulation_steps = 1}};
    berth_shape shape = BERTH_SHAPE(301);
    berth_tensor *weight = add_weight(graph, shape);
    berth_tensor *momentum = add_weight(graph, shape);
    berth_tensor *velocity = add_weight(graph, shape);
    ADD_NODE(graph, OP_UPDATE, &adam, weight, FLOATS(301), FLOATS(RATES_COUNT), momentum, velocity);
}

static void sums(berth_graph *graph) {
    berth_tensor *mean = NULL;
    berth_tensor *variance = NULL;
    berth_op_moments(graph, FLOATS(531, 11), &mean, &variance);
    berth_op_sum(graph, FLOATS(531, 11), 0, 0);
    berth_op_softmax_cross_entropy(graph, FLOATS(9, 1031), INTEGERS(9));
}

static void dense_product(berth_graph *graph) {
    berth_op_matmul(graph, FLOATS(150, 72), FLOATS(72, 136), FLOATS(136), BERTH_TRANSPOSE_NONE);
}

/* One pass of a 3x3 convolution of two images. */
static void add_pass(berth_graph *graph, op_kind kind, int64_t channels, int64_t filters) {
    const window_axis axis = {.input = 9, .output = 9, .size = 3, 1, 1, .before = 1};
    const op_attributes geometry = {.window = {2, channels, filters, 1, axis, axis}};
    berth_tensor *first =
        kind == OP_CONV_INPUT_GRAD ? FLOATS(2, 9, 9, filters) : FLOATS(2, 9, 9, channels);
    berth_tensor *second =
        kind == OP_CONV_KERNEL_GRAD ? FLOATS(2, 9, 9, filters) : FLOATS(3, 3, channels, filters);
    ADD_NODE(graph, kind, &geometry, first, second);
}

static void convolution(berth_graph *graph) {
    add_pass(graph, OP_CONV, 16, 68);
}

static void input_gradient(berth_graph *graph) {
    add_pass(graph, OP_CONV_INPUT_GRAD, 68, 16);
}

static void kernel_gradient(berth_graph *graph) {
    add_pass(graph, OP_CONV_KERNEL_GRAD, 16, 68);
}

static void thin_convolutions(berth_graph *graph) {
    add_pass(graph, OP_CONV, 3, 16);
    add_pass(graph, OP_CONV, 16, 3);
    add_pass(graph, OP_CONV_KERNEL_GRAD, 3, 16);
}

static void permutation(berth_graph *graph) {
    berth_op_permute(graph, FLOATS(5, 7, 31), (const int[]){2, 0, 1}, 3);
}

static void pooling(berth_graph *graph) {
    berth_op_max_pool2d(graph, FLOATS(2, 9, 11, 8), 2, 2, NULL);
}

static void resampling(berth_graph *graph) {
    berth_op_average_pool2d(graph, FLOATS(2, 9, 11, 8), 2, 1, NULL);
}

/* Its coordinates reach past every edge. */
static void warping(berth_graph *graph) {
    berth_op_warp2d(graph, FLOATS(2, 2, 1, 3), FLOATS(2, 9, 11, 2), BERTH_INTERPOLATION_BILINEAR,
                    BERTH_FILL_REFLECT, 0);
}

static void normalizing(berth_graph *graph) {
    berth_op_layer_norm(graph, FLOATS(5, 509), FLOATS(509), FLOATS(509), 1e-3);
}

/* The made-up weights are all positive, so more units would saturate the gates. The gradient has
 * none, and fills the largest group. */
static void recurring(berth_graph *graph) {
    const op_attributes cell = {
        .recurrent = {BERTH_CELL_LSTM, .keeps_tape = true,
                      .activation = {1, {{OP_UNARY, UNARY_TANH, 1}}},
                      .gate_activation = {1, {{OP_UNARY, UNARY_SIGMOID, 1}}}}};
    const op_attributes gradient = {.recurrent = {BERTH_CELL_LSTM, .has_dsequence = true}};
    ADD_NODE(graph, OP_RECURRENT, &cell, FLOATS(3, 5, 32), FLOATS(8, 32));
    ADD_NODE(graph, OP_RECURRENT_GRAD, &gradient, FLOATS(3, 3, 408), FLOATS(68, 272),
             FLOATS(3, 3, 68));
}

static void drawing(berth_graph *graph) {
    berth_op_random_uniform(graph, BERTH_SHAPE(1031), INTEGERS(2), 0, 1, 1);
}

static void scattering(berth_graph *graph) {
    const op_attributes table = {.gather_grad = {PROBE_INTEGERS, 1}};
    ADD_NODE(graph, OP_GATHER_GRAD, &table, FLOATS(139, 7), INTEGERS(139));
}

static void along_lines(berth_graph *graph) {
    berth_tensor *indices = berth_graph_input(graph, "i", BERTH_INT32, BERTH_SHAPE(3, 139, 2));
    berth_op_cumsum(graph, berth_op_take_along_axis(graph, FLOATS(3, 4, 2), indices, 1), 1, false,
                    false);
}

static const struct {
    const char *name;
    void (*build)(berth_graph *graph);
    uint32_t remedies;
    gpu_family family;
} named[] = {
    {"light ops", light_ops, NO_SHARED_DISPATCHES | SMALL_GROUPS},
    {"sums", sums, NO_SUBGROUPS | NO_SHARED_DISPATCHES | SMALL_GROUPS},
    /* The tiles come here. */
    {"convolutions", convolution, NO_WINOGRAD, GPU_FAMILY_WINOGRAD},
    {"convolutions", thin_convolutions, NO_DIRECT_KERNELS, GPU_FAMILY_DIRECT},
    {"copies", permutation},
    {"max pooling", pooling},
    {"resampling", resampling},
    {"warping", warping},
    {"layer normalization", normalizing},
    {"recurrent layers", recurring},
    {"random numbers", drawing},
    {"the gradient of an embedding", scattering},
    {"indexing and cumulative sums", along_lines},
};

/* In the order in which they are tried. */
static const struct {
    uint32_t workaround;
    const char *feature;
} remedies[] = {
    {NO_SUBGROUPS, "summing in subgroups"},    {NO_SHARED_DISPATCHES, "sharing dispatches"},
    {SMALL_GROUPS, "the use of large groups"}, {NO_WINOGRAD, "Winograd's method"},
    {NO_DIRECT_KERNELS, "direct convolution"},
};

enum { FIRST_TILE_PROBE = 2 };

size_t bt_gpu_probe_count(void) {
    return COUNT_OF(named) + (size_t)bt_gpu_tile_count();
}

/* Without its tile, the same product goes to another. So a fault in what all tiles share is not
 * taken for mended once one of them is off. */
static gpu_probe tile_probe(gpu_limits limits, int tile) {
    static void (*const products[])(berth_graph *) = {dense_product, convolution, input_gradient,
                                                      kernel_gradient};
    bool suits = bt_gpu_tile_suits(&limits, tile);
    limits.forced_family = GPU_FAMILY_TILED;
    limits.forced_tile = suits ? tile + 1 : 0;
    gpu_probe probe = {{"matrix products"},
                       products[(size_t)tile % COUNT_OF(products)],
                       limits,
                       suits ? bt_gpu_tile_workaround(tile) : 0};
    if (probe.remedy != 0) {
        probe.name = (short_text){"the tile "};
        bt_text_append(probe.name.text, sizeof probe.name.text, "%s", bt_gpu_tile_name(tile).text);
    }
    return probe;
}

gpu_probe bt_gpu_probe(const gpu_limits *limits, size_t index) {
    gpu_limits own = *limits;
    own.compute_units = 1; /* So that no product is split, and needs a sum as well. */
    own.planned_flops = 0;
    size_t tiles = (size_t)bt_gpu_tile_count();
    if (index >= FIRST_TILE_PROBE && index < FIRST_TILE_PROBE + tiles) {
        return tile_probe(own, (int)(index - FIRST_TILE_PROBE));
    }
    index -= index < FIRST_TILE_PROBE ? 0 : tiles;
    own.forced_family = named[index].family;
    own.forced_tile = 0;
    uint32_t useless = limits->workarounds | (limits->subgroups ? 0 : NO_SUBGROUPS);
    gpu_probe probe = {{""}, named[index].build, own};
    const char *name = named[index].name;
    for (size_t i = 0; probe.remedy == 0 && i < COUNT_OF(remedies); i++) {
        probe.remedy = remedies[i].workaround & named[index].remedies & ~useless;
        name = probe.remedy != 0 ? remedies[i].feature : name;
    }
    bt_text_append(probe.name.text, sizeof probe.name.text, "%s", name);
    return probe;
}
