/* Resizes images, one axis at a time. Every method is a filter: a table says which pixels each
 * result takes, and another weighs them. So the cost is that of the filter's width. */
#include <inttypes.h>

#include "base/numbers.h"
#include "core/graph/constant.h"
#include "model/layers/images/images.h"

const char *const bt_resize_method_names[] = {[RESIZE_NEAREST] = "nearest",
                                              [RESIZE_BILINEAR] = "bilinear",
                                              [RESIZE_BICUBIC] = "bicubic",
                                              [RESIZE_LANCZOS3] = "lanczos3",
                                              [RESIZE_LANCZOS5] = "lanczos5",
                                              [RESIZE_AREA] = "area",
                                              NULL};

/* TensorFlow looks its plain cubic weights up in a table with so many steps to a pixel. */
enum { CUBIC_STEPS = 1024 };

/* A weight that is broadcast over fewer channels than a vector holds slows a formula severalfold.
 */
enum { FEW_CHANNELS = 16 };

/* Lengths are in the input's pixels. */
typedef struct {
    resize_method method;
    bool antialias;
    int64_t input;
    int64_t output;
    float scale;    /* Of one result. TensorFlow rounds it, which moves far pixels noticeably. */
    double stretch; /* Of the filter. */
    double radius;  /* Beyond which a pixel's centre has no weight. */
    int64_t taps;
} filter;

static filter make_filter(resize_method method, bool antialias, int64_t input, int64_t output) {
    static const double radii[] = {
        [RESIZE_NEAREST] = 0.5, [RESIZE_BILINEAR] = 1, [RESIZE_BICUBIC] = 2,
        [RESIZE_LANCZOS3] = 3,  [RESIZE_LANCZOS5] = 5, [RESIZE_AREA] = 0};
    filter self = {method, antialias && method != RESIZE_NEAREST && method != RESIZE_AREA, input,
                   output};
    bool is_inverted = self.antialias || method == RESIZE_LANCZOS3 || method == RESIZE_LANCZOS5;
    self.scale = is_inverted ? 1 / ((float)output / (float)input) : (float)input / (float)output;
    self.stretch = self.antialias ? fmax(self.scale, 1) : 1;
    self.radius = method == RESIZE_AREA ? (self.scale + 1.0) / 2 : radii[method] * self.stretch;
    self.taps = min_of((int64_t)ceil(2 * self.radius), input);
    return self;
}

static double sinc(double x) {
    const double pi = 3.14159265358979323846;
    return x == 0 ? 1 : sin(pi * x) / (pi * x);
}

/* Keys's cubic convolution, with a = -1/2. */
static double cubic(double x) {
    return x < 1 ? (1.5 * x - 2.5) * x * x + 1 : ((-0.5 * x + 2.5) * x - 4) * x + 2;
}

static double weight_at(const filter *self, double distance) {
    double x = distance / self->stretch;
    if (distance >= self->radius) {
        return 0;
    }
    switch (self->method) {
    case RESIZE_BICUBIC:
        return cubic(x);
    case RESIZE_LANCZOS3:
    case RESIZE_LANCZOS5:
        return sinc(x) * sinc(distance / self->radius);
    case RESIZE_AREA:
        return fmin(self->radius - distance, fmin(self->scale, 1));
    default:
        return 1 - x;
    }
}

/* Fills in one result's column of two tables, which have a row for each tap. Pixels beyond an edge
 * are left out, and the others' weights then sum to 1. */
static void find_taps(const filter *self, int64_t result, double *pixels, double *weights) {
    double centre = (float)(((float)result + 0.5F) * self->scale) - 0.5;
    if (self->method == RESIZE_BICUBIC && !self->antialias) {
        centre = rint(centre * CUBIC_STEPS) / CUBIC_STEPS;
    }
    int64_t first = (int64_t)floor(centre - self->radius) + 1;
    first = clamp_to(first, 0, self->input - self->taps);
    double sum = 0;
    for (int64_t tap = 0; tap < self->taps; tap++) {
        int64_t at = tap * self->output + result;
        pixels[at] = (double)(first + tap);
        weights[at] = self->taps == 1 ? 1 : weight_at(self, fabs(pixels[at] - centre));
        sum += weights[at];
    }
    for (int64_t tap = 0; tap < self->taps; tap++) {
        weights[tap * self->output + result] /= sum;
    }
}

/* The weights for the pixels of `x` once they are taken along an axis. */
static berth_tensor *weight_table(berth_graph *graph, const filter *self, const double *weights,
                                  const berth_tensor *x, int axis) {
    if (axis == 1) {
        return bt_constant(graph, "row_weights", BERTH_FLOAT32,
                           BERTH_SHAPE(self->taps, self->output, 1, 1), weights);
    }
    int64_t channels = type_columns(&x->type);
    berth_shape shape =
        BERTH_SHAPE(self->taps, self->output, channels < FEW_CHANNELS ? channels : 1);
    int64_t count = berth_shape_count(shape);
    double *repeated = bt_graph_alloc(graph, (size_t)count, sizeof *repeated);
    for (int64_t i = 0; repeated != NULL && i < count; i++) {
        repeated[i] = weights[i / shape.dims[2]];
    }
    return bt_constant(graph, "column_weights", BERTH_FLOAT32, shape, repeated);
}

static berth_tensor *resize_axis(berth_graph *graph, berth_tensor *x, int axis, int64_t size,
                                 resize_method method, bool antialias) {
    if (x == NULL || x->type.shape.dims[axis] == size) {
        return x;
    }
    filter self = make_filter(method, antialias, x->type.shape.dims[axis], size);
    if (self.input > MAX_PLACES || size > MAX_PLACES / self.taps) {
        bt_graph_refuse(graph, "cannot resize %" PRId64 " pixels to %" PRId64 "; use fewer",
                        self.input, size);
        return NULL;
    }
    int64_t count = size * self.taps;
    double *pixels = bt_graph_alloc(graph, (size_t)count, 2 * sizeof *pixels);
    if (pixels == NULL) {
        return NULL;
    }
    double *weights = pixels + count;
    for (int64_t i = 0; i < size; i++) {
        find_taps(&self, i, pixels, weights);
    }
    berth_shape table = self.taps == 1 ? BERTH_SHAPE(size) : BERTH_SHAPE(self.taps, size);
    berth_tensor *places =
        bt_constant(graph, axis == 1 ? "rows" : "columns", BERTH_INT32, table, pixels);
    berth_tensor *taken = berth_op_take(graph, x, places, axis);
    if (self.taps == 1) {
        return taken;
    }
    berth_tensor *factors = weight_table(graph, &self, weights, x, axis);
    return berth_op_sum(graph, berth_op_multiply(graph, taken, factors), axis, axis);
}

/* The pass along the height has the longer runs, so it gets the larger tensor. */
berth_tensor *bt_resize(berth_graph *graph, berth_tensor *x, image_size size, resize_method method,
                        bool antialias) {
    if (x != NULL && size.height > size_of_images(x).height) {
        x = resize_axis(graph, x, 2, size.width, method, antialias);
    }
    x = resize_axis(graph, x, 1, size.height, method, antialias);
    return resize_axis(graph, x, 2, size.width, method, antialias);
}
