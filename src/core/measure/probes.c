/* Builds the calibration's graphs. Their shapes span the ways in which a kernel can be starved: few
 * rows, few channels, small maps. */
#include "core/measure/probes.h"

#include <math.h>

#include "base/numbers.h"
#include "core/device/context.h"
#include "core/device/variable.h"
#include "core/ops/state/update.h"

static berth_tensor *zeros(const probe *self, berth_dtype dtype, berth_shape shape) {
    berth_variable *variable = NULL;
    if (bt_variable_create(self->graph->context, "probe", (tensor_type){dtype, shape}, &variable) !=
        BERTH_OK) {
        bt_graph_fail(self->graph, &self->graph->context->error);
    }
    berth_tensor *tensor = berth_graph_variable(self->graph, variable);
    berth_variable_destroy(variable);
    if (tensor != NULL) {
        tensor->is_raw = false; /* It stands for a hidden layer's values. */
    }
    return tensor;
}

#define FLOATS(...) zeros(self, BERTH_FLOAT32, BERTH_SHAPE(__VA_ARGS__))

static void keep(probe *self, berth_tensor *result) {
    self->outputs[self->output_count++] = result;
}

/* Keeps `result`, and its gradients with respect to `a` and, unless it is NULL, `b`. */
static void differentiate(probe *self, berth_tensor *result, berth_tensor *a, berth_tensor *b) {
    berth_tensor *seed = zeros(self, BERTH_FLOAT32, berth_tensor_shape(result));
    berth_tensor *operands[] = {a, b};
    size_t count = b == NULL ? 1 : 2;
    keep(self, result);
    bt_graph_backpropagate(self->graph, &result, &seed, 1, operands, count,
                           self->outputs + self->output_count);
    self->output_count += count;
}

/* A window of 0 makes it a dense layer. */
typedef struct {
    int64_t batch;
    int64_t side;
    int64_t window;
    int64_t inputs;
    int64_t outputs;
} product_shape;

static const product_shape products[] = {
    {8, 1, 0, 32, 32},      {32, 1, 0, 160, 192},  {96, 1, 0, 640, 160}, {384, 1, 0, 768, 768},
    {48, 1, 0, 1536, 1536}, {256, 1, 0, 1024, 16}, {1, 4, 3, 16, 16},    {8, 20, 3, 48, 80},
    {8, 6, 3, 192, 192},    {24, 2, 3, 320, 320},  {48, 24, 3, 2, 32},   {24, 6, 1, 320, 128},
    {32, 12, 3, 16, 32},
};

/* The shapes above suit a device for which a probe should have this many FLOPs. */
static const double usual_flops = 3e8;

/* Widths grow and shrink in whole vectors, and not at all if they stand for narrow tensors. */
static int64_t scale_width(int64_t width, double factor) {
    enum { VECTOR = 16 };
    return width <= 2 * (int64_t)VECTOR ? width
                                        : round_up((int64_t)((double)width * factor) + 1, VECTOR);
}

static void add_product(probe *self, product_shape shape, probe_scale scale) {
    double ratio = scale.flops / usual_flops;
    int64_t inputs = scale_width(shape.inputs, pow(ratio, 0.25));
    int64_t outputs = scale_width(shape.outputs, pow(ratio, 0.25));
    int64_t batch = shape.batch * shape.side <= 8
                        ? shape.batch
                        : (int64_t)ceil((double)shape.batch * sqrt(ratio));
    if (shape.window == 0) {
        berth_tensor *x = FLOATS(batch, inputs);
        berth_tensor *kernel = FLOATS(inputs, outputs);
        differentiate(self, berth_op_matmul(self->graph, x, kernel, NULL, BERTH_TRANSPOSE_NONE), x,
                      kernel);
        return;
    }
    berth_window_options options = berth_window_defaults();
    options.padding = BERTH_PADDING_SAME;
    berth_tensor *x = FLOATS(batch, shape.side, shape.side, inputs);
    berth_tensor *kernel = FLOATS(shape.window, shape.window, inputs, outputs);
    differentiate(self, berth_op_conv2d(self->graph, x, kernel, NULL, &options), x, kernel);
}

enum { SIDE = 8, CHANNELS = 64, IMAGE = SIDE * SIDE * CHANNELS };

static void add_arithmetic(probe *self, berth_tensor *x) {
    berth_tensor *other = zeros(self, BERTH_FLOAT32, x->type.shape);
    differentiate(self, berth_op_relu(self->graph, berth_op_add(self->graph, x, other)), x, NULL);
    keep(self, berth_op_sum(self->graph, x, 0, -2));
}

static void add_tanh(probe *self, berth_tensor *x) {
    keep(self, berth_op_tanh(self->graph, berth_op_affine(self->graph, x, 1, 0.7)));
}

static void add_normalization(probe *self, berth_tensor *x) {
    berth_tensor *mean = NULL;
    berth_tensor *variance = NULL;
    berth_op_moments(self->graph, x, &mean, &variance);
    berth_tensor *gamma = FLOATS(CHANNELS);
    berth_tensor *beta = FLOATS(CHANNELS);
    differentiate(self, berth_op_batch_norm(self->graph, x, mean, variance, gamma, beta, 1), x,
                  NULL);
}

static void add_pooling(probe *self, berth_tensor *x) {
    differentiate(self, berth_op_max_pool2d(self->graph, x, 2, 2, NULL), x, NULL);
}

static void add_depthwise(probe *self, berth_tensor *x) {
    berth_tensor *kernel = FLOATS(3, 3, 1, CHANNELS);
    differentiate(self, berth_op_conv2d(self->graph, x, kernel, NULL, NULL), x, kernel);
}

static void add_dropout(probe *self, berth_tensor *x) {
    keep(self, berth_op_dropout(self->graph, x, zeros(self, BERTH_INT32, BERTH_SHAPE(2)), 0.5, 1));
}

static void add_classification(probe *self, berth_tensor *x) {
    enum { CLASSES = 16, SHARE = 8 }; /* Its exponentials are slow, so it gets fewer elements. */
    int64_t rows = type_count(&x->type) / CLASSES / SHARE;
    berth_tensor *scores = FLOATS(rows, CLASSES);
    berth_tensor *labels = zeros(self, BERTH_INT32, BERTH_SHAPE(rows));
    differentiate(self, berth_op_softmax_cross_entropy(self->graph, scores, labels), scores, NULL);
    keep(self, berth_op_label_match(self->graph, scores, labels));
    keep(self, berth_op_softmax(self->graph, scores));
}

static void add_gather(probe *self, berth_tensor *x) {
    enum { WIDTH = 512 };
    int32_t rows = (int32_t)(type_count(&x->type) / WIDTH);
    berth_tensor *cursor = zeros(self, BERTH_INT32, BERTH_SHAPE(2));
    berth_tensor *indices = berth_op_batch_indices(self->graph, cursor, rows, rows, true, 1);
    berth_tensor *table = berth_op_reshape(self->graph, x, BERTH_SHAPE(rows, WIDTH));
    keep(self, berth_op_gather(self->graph, table, indices, BERTH_FLOAT32, 1));
}

static void add_update(probe *self, berth_tensor *x) {
    const update_settings adam = {METHOD_ADAM, .beta_1 = 0.9, .beta_2 = 0.999, .epsilon = 1e-7,
                                  .accumulation_steps = 1};
    berth_tensor *operands[3];
    for (size_t i = 0; i < COUNT_OF(operands); i++) {
        operands[i] = zeros(self, BERTH_FLOAT32, x->type.shape);
    }
    berth_tensor *rate = zeros(self, BERTH_FLOAT32, BERTH_SCALAR);
    berth_tensor *rates =
        bt_op_step_rates(self->graph, &adam, rate, zeros(self, BERTH_INT32, BERTH_SHAPE(2)));
    bt_op_update_weight(self->graph, &adam, rates, x, operands[0], operands + 1, 2);
}

static void (*const loops[])(probe *, berth_tensor *) = {
    add_arithmetic, add_tanh,           add_normalization, add_pooling, add_depthwise,
    add_dropout,    add_classification, add_gather,        add_update,
};

bool bt_probe_ops(probe *self, size_t index, probe_scale scale) {
    if (index < COUNT_OF(products)) {
        add_product(self, products[index], scale);
        return true;
    }
    index -= COUNT_OF(products);
    if (index >= 2 * COUNT_OF(loops)) {
        return false;
    }
    int64_t images = index % 2 == 0 ? 1 : max_of((int64_t)(scale.elements / IMAGE), 4);
    berth_tensor *x = FLOATS(images, SIDE, SIDE, CHANNELS);
    if (x != NULL) {
        loops[index / 2](self, x);
    }
    return true;
}

void bt_probe_square(probe *self, int64_t side) {
    berth_tensor *x = FLOATS(side, side);
    keep(self, berth_op_matmul(self->graph, x, x, NULL, BERTH_TRANSPOSE_NONE));
}

void bt_probe_memory(probe *self, double bytes) {
    int64_t count = (int64_t)(bytes / (2 * sizeof(float)));
    keep(self, berth_op_relu(self->graph, FLOATS(count)));
}

void bt_probe_chain(probe *self, int length) {
    berth_tensor *x = FLOATS(1);
    for (int i = 0; i < length; i++) {
        x = berth_op_affine(self->graph, x, 1, 1);
    }
    keep(self, x);
}
