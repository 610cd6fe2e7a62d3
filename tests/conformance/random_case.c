/* Draws convolutions and matrix products whose sizes straddle the widths of vectors. */
#include "conformance/cases.h"
#include "support/support.h"

static int64_t pick(uint64_t *state, int64_t low, int64_t high) {
    return low + (int64_t)(random_bits(state) % (uint32_t)(high - low + 1));
}

static int64_t pick_width(uint64_t *state) {
    static const int64_t widths[] = {1, 2, 3, 4, 7, 8, 9, 12, 15, 16, 17, 24, 32, 33};
    return widths[pick(state, 0, COUNT_OF(widths) - 1)];
}

static input_spec floats(berth_shape shape) {
    return (input_spec){BERTH_FLOAT32, shape, FILL_POSITIVE};
}

static test_case random_product(uint64_t *state) {
    int64_t m = pick_width(state) * pick(state, 1, 5);
    int64_t n = pick_width(state) * pick(state, 1, 5);
    int64_t k = pick_width(state) * pick(state, 1, 9);
    bool transpose_a = pick(state, 0, 1) == 1;
    bool transpose_b = pick(state, 0, 1) == 1;
    return (test_case){.build = one_op,
                       .inputs = {floats(transpose_a ? BERTH_SHAPE(k, m) : BERTH_SHAPE(m, k)),
                                  floats(transpose_b ? BERTH_SHAPE(n, k) : BERTH_SHAPE(k, n)),
                                  floats(BERTH_SHAPE(n))},
                       .op = OP_MATMUL,
                       .attributes.matmul = {transpose_a, transpose_b}};
}

typedef struct {
    int64_t groups;
    int64_t channels; /* Of one group, as are the filters. */
    int64_t filters;
} group_sizes;

/* Half are plain, a quarter have a few groups, and a quarter are depthwise. */
static group_sizes pick_groups(uint64_t *state) {
    group_sizes size = {.groups = 1};
    size.channels = pick_width(state);
    size.filters = pick_width(state);
    int64_t kind = pick(state, 0, 3);
    if (kind == 0) {
        size.groups = pick(state, 2, 3);
    } else if (kind == 1) {
        size = (group_sizes){size.channels, 1, pick(state, 0, 2) == 0 ? pick(state, 2, 9) : 1};
    }
    return size;
}

static test_case random_convolution(uint64_t *state) {
    test_case spec = {.build = sliding, .padding = (berth_padding)pick(state, 0, 2)};
    bool pointwise = pick(state, 0, 2) == 0;
    bool dilated = pick(state, 0, 4) == 0;
    int64_t taps[2];
    int64_t image[2];
    for (int axis = 0; axis < 2; axis++) {
        taps[axis] = pointwise ? 1 : pick(state, 1, 5);
        spec.strides[axis] = pick(state, 1, 3);
        spec.dilation[axis] = dilated ? pick(state, 1, 3) : 1;
        int64_t least =
            spec.padding != BERTH_PADDING_VALID ? 1 : (taps[axis] - 1) * spec.dilation[axis] + 1;
        image[axis] = least + pick(state, 0, 11);
    }
    int64_t images = pick(state, 1, 5);
    group_sizes size = pick_groups(state);
    int64_t filters = size.groups * size.filters;
    spec.inputs[0] = floats(BERTH_SHAPE(images, image[0], image[1], size.groups * size.channels));
    spec.inputs[1] = floats(BERTH_SHAPE(taps[0], taps[1], size.channels, filters));
    spec.inputs[2] = floats(BERTH_SHAPE(filters));
    return spec;
}

/* A convolution that Winograd's method can do, with the channels of any instruction set. */
static test_case random_dense_convolution(uint64_t *state) {
    test_case spec = {.build = sliding, .padding = (berth_padding)pick(state, 0, 2)};
    int64_t taps = pick(state, 2, 5);
    int64_t least = spec.padding == BERTH_PADDING_VALID ? taps : 1;
    int64_t lanes = 4 << pick(state, 0, 2);
    int64_t channels = lanes * pick(state, 1, 3);
    int64_t filters = lanes * pick(state, 1, 5);
    int64_t height = least + pick(state, 0, 8);
    int64_t width = least + pick(state, 0, 8);
    spec.inputs[0] = floats(BERTH_SHAPE(pick(state, 1, 6), height, width, channels));
    spec.inputs[1] = floats(BERTH_SHAPE(taps, taps, channels, filters));
    spec.inputs[2] = floats(BERTH_SHAPE(filters));
    return spec;
}

test_case random_case(uint64_t seed, short_text *name) {
    uint64_t state = seed;
    static test_case (*const kinds[])(uint64_t *) = {random_product, random_dense_convolution,
                                                     random_convolution, random_convolution,
                                                     random_convolution};
    test_case spec = kinds[pick(&state, 0, COUNT_OF(kinds) - 1)](&state);
    *name = (short_text){""};
    bt_text_append(name->text, sizeof name->text,
                   "seed %llx, %s by %s, strides %dx%d, dilation %dx%d, padding %d",
                   (unsigned long long)seed, bt_shape_text(&spec.inputs[0].shape).text,
                   bt_shape_text(&spec.inputs[1].shape).text, (int)spec.strides[0],
                   (int)spec.strides[1], (int)spec.dilation[0], (int)spec.dilation[1],
                   (int)spec.padding);
    spec.name = name->text;
    return spec;
}
