/* A convolution, or its input gradient, whose result has at most four channels. Its sums are long
 * and few, so the lanes of a pixel share each: they read neighbouring channels of the source, and
 * shared memory adds them up in a fixed order. */
CONSTANT(1, PASS);
CONSTANT(2, COLUMNS);

#include "sliding.glsl"

/* The odd length puts the sums that neighbouring lanes add in different banks. */
#define PARTIAL_STRIDE (GROUP_SIZE + 1u)

#define BUFFERS(INPUT, OUTPUT) \
    INPUT(0, float, source) \
    INPUT(1, float, weights) \
    INPUT(2, float, bias) \
    EPILOGUE_BUFFERS(INPUT, OUTPUT)
#define SHARED(ARRAY) ARRAY(float, partial, (THREAD_IMAGES * COLUMNS * PARTIAL_STRIDE))

RESOURCES(direct_parameters, BUFFERS, SHARED)

#include "epilogue.glsl"

MAIN(direct_parameters, BUFFERS, SHARED) {
    uint lane = THREAD % NARROW_LANES;
    pixel_stack pixels = find_stack(p, ITEM / NARROW_LANES);
    uint starts[THREAD_IMAGES];
    float sums[THREAD_IMAGES * NARROW_COLUMNS];
    UNROLL
    for (uint i = 0u; i < THREAD_IMAGES * NARROW_COLUMNS; i++) {
        starts[i % THREAD_IMAGES] = source_pixel(p, pixels, i % THREAD_IMAGES) * p.depth;
        sums[i] = 0.0f;
    }

    tap_walk top = first_tap(p.y, pixels.y);
    tap_walk left = first_tap(p.x, pixels.x);
    FOR_TAPS(down, top, p.y) {
        FOR_TAPS(across, left, p.x) {
            uint cell = (down.place * p.x.source + across.place) * p.depth;
            uint matrix = (down.tap * p.x.size + across.tap) * p.depth * COLUMNS;
            for (uint d = lane; d < p.depth; d += NARROW_LANES) {
                UNROLL
                for (uint j = 0u; j < COLUMNS; j++) {
                    float weight =
                        weights[matrix + (PASS == PASS_CONV ? d * COLUMNS + j : j * p.depth + d)];
                    UNROLL
                    for (uint i = 0u; i < THREAD_IMAGES; i++) {
                        sums[j * THREAD_IMAGES + i] += source[starts[i] + cell + d] * weight;
                    }
                }
            }
        }
    }

    UNROLL
    for (uint i = 0u; i < THREAD_IMAGES * COLUMNS; i++) {
        partial[i * PARTIAL_STRIDE + THREAD] = sums[i];
    }
    BARRIER();

    /* The lane's number now picks one of the sums. */
    uint column = lane / THREAD_IMAGES;
    if (column < COLUMNS && pixels.first_image + lane % THREAD_IMAGES < p.images) {
        float total = 0.0f;
        UNROLL
        for (uint i = 0u; i < NARROW_LANES; i++) {
            total += partial[lane * PARTIAL_STRIDE + THREAD - lane + i];
        }
        total += p.has_bias != 0u ? bias[column] : 0.0f;
        write_result(result_index(p, pixels, lane % THREAD_IMAGES, column), total AND_BUFFERS);
    }
}
