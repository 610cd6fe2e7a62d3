/* A convolution, or its input gradient, whose sums are too short to fill a matrix tile: it is
 * depthwise, or has few channels in a group. It needs no shared memory and no barrier.
 *
 * A thread has QUADS times four columns of one pixel in THREAD_IMAGES images. Its neighbours have
 * the neighbouring columns, and then the neighbouring pixels. */
CONSTANT(1, PASS);
CONSTANT(2, SOURCE);
CONSTANT(3, QUADS); /* More than 1 only if there is one group, and all its quads are whole. */
CONSTANT(4, WHOLE); /* Whether the columns are a multiple of 4. */

#include "quad_columns.glsl"
#include "sliding.glsl"

#define MAX_QUADS 2u
#define DEPTH (SOURCE == SOURCE_QUAD ? 1u : p.depth)
#define WEIGHTS_TOGETHER (PASS == PASS_CONV ? WHOLE != 0u : SOURCE == SOURCE_QUAD)

/* Where each column's weights begin in one tap's matrix, of a group's channels by all filters. */
FUNCTION quad_offsets first_weights(direct_parameters s, quad_offsets columns, uint filters) {
    quad_offsets weights = columns;
    UNROLL
    for (uint j = 0u; j < 4u; j++) {
        if (PASS == PASS_INPUT_GRAD && SOURCE != SOURCE_QUAD) {
            uint part = quotient(columns.of[j], s.group_columns);
            uint channel = columns.of[j] - part * s.group_columns.value;
            weights.of[j] = channel * filters + part * s.depth;
        }
    }
    return weights;
}

#define BUFFERS(INPUT, OUTPUT) \
    INPUT(0, float, source) \
    INPUT(1, float, weights) \
    INPUT(2, float, bias) \
    EPILOGUE_BUFFERS(INPUT, OUTPUT)

RESOURCES(direct_parameters, BUFFERS, NO_SHARED)
INPUT_QUADS(0, source)
INPUT_QUADS(1, weights)
INPUT_QUADS(2, bias)

#include "epilogue.glsl"

MAIN(direct_parameters, BUFFERS, NO_SHARED) {
    uint number = quotient(ITEM, p.runs);
    pixel_stack pixels = find_stack(p, number);
    if (pixels.first_image >= p.images) {
        return;
    }
    uint first_column = 4u * (ITEM - number * p.runs.value);
    uint quad_gap = 4u * p.runs.value;
    uint pixel_floats = quotient(p.columns, p.group_columns) * DEPTH;
    quad_offsets columns = columns_from(first_column, p.columns, WHOLE != 0u);
    quad_offsets channels = source_channels(columns, p.group_columns, DEPTH);
    quad_offsets factors = first_weights(p, columns, pixel_floats);
    uint tap_floats = p.columns * DEPTH;
    uint depth_gap = PASS == PASS_CONV ? p.columns : 1u;
    uint weights_gap = PASS == PASS_CONV ? quad_gap : quad_gap * pixel_floats;

    uint starts[THREAD_IMAGES];
    float4 sums[MAX_QUADS * THREAD_IMAGES];
    UNROLL
    for (uint q = 0u; q < QUADS; q++) {
        float4 offset = ALL_FOUR(0.0f);
        if (p.has_bias != 0u) {
            offset = READ_QUAD(bias, q * quad_gap, columns, WHOLE != 0u);
        }
        UNROLL
        for (uint i = 0u; i < THREAD_IMAGES; i++) {
            starts[i] = source_pixel(p, pixels, i) * pixel_floats;
            sums[q * THREAD_IMAGES + i] = offset;
        }
    }

    tap_walk top = first_tap(p.y, pixels.y);
    tap_walk left = first_tap(p.x, pixels.x);
    FOR_TAPS(down, top, p.y) {
        FOR_TAPS(across, left, p.x) {
            uint cell = (down.place * p.x.source + across.place) * pixel_floats;
            uint matrix = (down.tap * p.x.size + across.tap) * tap_floats;
            for (uint d = 0u; d < DEPTH; d++) {
                float4 values[THREAD_IMAGES];
                UNROLL
                for (uint i = 0u; i < THREAD_IMAGES; i++) {
                    values[i] = READ_SOURCE(starts[i] + cell + d, channels);
                }
                UNROLL
                for (uint q = 0u; q < QUADS; q++) {
                    uint row = matrix + d * depth_gap + q * weights_gap;
                    float4 weight = READ_QUAD(weights, row, factors, WEIGHTS_TOGETHER);
                    UNROLL
                    for (uint i = 0u; i < THREAD_IMAGES; i++) {
                        sums[q * THREAD_IMAGES + i] += values[i] * weight;
                    }
                }
            }
        }
    }

    UNROLL
    for (uint n = 0u; n < QUADS * THREAD_IMAGES; n++) {
        uint i = n % THREAD_IMAGES;
        uint start = result_index(p, pixels, i, n / THREAD_IMAGES * quad_gap);
        if (pixels.first_image + i >= p.images) {
            continue;
        }
        if (WHOLE != 0u) {
            write_result_quad(start + first_column, sums[n] AND_BUFFERS);
            continue;
        }
        UNROLL
        for (uint j = 0u; j < 4u; j++) {
            if (first_column + j < p.columns) {
                write_result(start + first_column + j, component(sums[n], j) AND_BUFFERS);
            }
        }
    }
}
