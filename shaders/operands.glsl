/* Where the matrices of C = A B are, for a dense product and for each pass of a convolution.
 *
 *   pass             A                        B             C
 *   forward          patches of x             kernel        y
 *   input gradient   patches of dy, gathered  kernel, T     dx
 *   kernel gradient  patches of x, T          dy            dkernel
 *
 * An operand's outer axis is M or N. The place of an element is the sum of a place along that axis
 * and one along K, so a kernel works out each only once. It needs the constants PASS, TRAITS,
 * TILE_M, TILE_N and TILE_K, and SHARED.
 */
#include "products.h"

#define HAS(trait) ((TRAITS & (trait)) != 0u)

#define OPERAND_A 0u
#define OPERAND_B 1u
#define IS_ALONG_K(operand) \
    ((operand) == OPERAND_A ? !HAS(TRAIT_TRANSPOSE_A) : HAS(TRAIT_TRANSPOSE_B))
#define IS_WIDE(operand) ((operand) == OPERAND_A ? HAS(TRAIT_WIDE_A) : HAS(TRAIT_WIDE_B))

/* Whether a step has one tap for the whole group. Which taps a pixel reads is then worked out once,
 * as a mask with a bit for each row of taps and one for each column. */
#define MASKS_TAPS (PASS != PASS_KERNEL_GRAD && HAS(TRAIT_WHOLE_STEPS))

#define BUFFERS(INPUT, OUTPUT) \
    INPUT(0, float, a) \
    INPUT(1, float, b) \
    INPUT(2, float, bias) \
    EPILOGUE_BUFFERS(INPUT, OUTPUT)

RESOURCES(product_parameters, BUFFERS, SHARED)
INPUT_QUADS(0, a)
INPUT_QUADS(1, b)
INPUT_QUADS(2, bias)

#include "epilogue.glsl"

/* Tap t of an input gradient's phase reads (lead - t * dilation) / stride - strides from the
 * anchor. The strides that are added to the lead keep the dividend positive. */
STRUCT(tap_origin) {
    uint lead;
    uint strides;
};

/* What one group of threads computes. */
STRUCT(assignment) {
    uint first_m;
    uint first_n;
    uint part;
    uint split;
    /* A strided input gradient is a product for each remainder of y and x by the stride. The
     * pixels of one such phase all take the same taps, and no others. */
    uint phase_y;
    uint phase_x;
    /* What each step needs. Some compilers move nothing out of a loop by themselves. */
    divisor stride_y;
    divisor stride_x;
    divisor kernel_width;
    divisor channels;
    divisor middle_digit;
    divisor last_digit;
    tap_origin origin_y;
    tap_origin origin_x;
    uint pixel_floats;
    uint image_floats;
    uint first_channel;
    uint b_stride; /* Between its rows or, in an input gradient, what a tap adds to k. */
};

/* An index, and for a patch the coordinates in its source. Each may be negative, modulo 2^32. */
STRUCT(place) {
    uint index;
    uint y;
    uint x;
    uint taps; /* With MASKS_TAPS, the mask of an anchor, or the two bits of an element. */
    bool exists;
};

/* The places of a quad's elements along its operand's contiguous axis. A wide one has only one. */
STRUCT(quad_places) {
    place of[4];
};

STRUCT(pixel) {
    uint picture;
    uint y;
    uint x;
};

FUNCTION divisor as_divisor(uint value, uint multiplier) {
    divisor result = {value, multiplier, BIT_LENGTH(value - 1u)};
    return result;
}

#define DIVISOR(from) as_divisor((from).value, (from).multiplier)

FUNCTION tap_origin find_origin(patch_axis axis, divisor stride, uint phase) {
    uint strides = HAS(TRAIT_PHASES) ? quotient(1u << 30u, stride) : 0u;
    tap_origin result = {phase + axis.before + strides * stride.value, strides};
    return result;
}

FUNCTION assignment find_assignment(product_parameters s) {
    assignment job;
    job.stride_y = DIVISOR(s.y.stride);
    job.stride_x = DIVISOR(s.x.stride);
    job.kernel_width = DIVISOR(s.kernel_width);
    job.channels = DIVISOR(s.channels);
    job.middle_digit = DIVISOR(s.middle_digit);
    job.last_digit = DIVISOR(s.last_digit);
    job.pixel_floats = s.parts.value * s.channels.value;
    job.image_floats = s.y.source * s.x.source * job.pixel_floats;
    job.b_stride =
        PASS == PASS_INPUT_GRAD ? s.n * job.pixel_floats - s.channels.value : s.parts.value * s.n;

    divisor tiles_n = as_divisor((s.n + TILE_N - 1u) / TILE_N, s.tiles_n_multiplier);
    divisor tiles_m = as_divisor((s.m + TILE_M - 1u) / TILE_M, s.tiles_m_multiplier);
    uint strip = quotient(GROUP, tiles_n);
    uint matrix = quotient(strip, tiles_m);
    uint phase_row = HAS(TRAIT_PHASES) ? quotient(matrix, job.stride_x) : matrix;
    uint product = HAS(TRAIT_PHASES) ? quotient(phase_row, job.stride_y) : matrix;
    job.first_n = (GROUP - strip * tiles_n.value) * TILE_N;
    job.first_m = (strip - matrix * tiles_m.value) * TILE_M;
    job.phase_x = HAS(TRAIT_PHASES) ? matrix - phase_row * s.x.stride.value : 0u;
    job.phase_y = HAS(TRAIT_PHASES) ? phase_row - product * s.y.stride.value : 0u;
    job.split = quotient(product, DIVISOR(s.parts));
    job.part = product - job.split * s.parts.value;
    job.first_channel = job.part * s.channels.value;
    job.origin_y = find_origin(s.y, job.stride_y, job.phase_y);
    job.origin_x = find_origin(s.x, job.stride_x, job.phase_x);
    return job;
}

FUNCTION pixel find_pixel(assignment job, uint number) {
    uint upper = quotient(number, job.last_digit);
    uint first = quotient(upper, job.middle_digit);
    uint middle = upper - first * job.middle_digit.value;
    uint last = number - upper * job.last_digit.value;
    pixel by_image = {first, middle, last};
    pixel by_position = {last, first, middle};
    return HAS(TRAIT_SKIPS) ? by_position : by_image;
}

/* Which of a factor's matrices goes into the group's product. */
FUNCTION uint stored_part(assignment job, uint operand) {
    uint lacks = operand == OPERAND_A ? TRAIT_A_LACKS : TRAIT_B_LACKS;
    if (!HAS(7u * lacks)) {
        return job.part;
    }
    pixel digits = find_pixel(job, job.part);
    uint part = HAS(lacks) ? 0u : digits.picture;
    part = HAS(2u * lacks) ? part : part * job.middle_digit.value + digits.y;
    return HAS(4u * lacks) ? part : part * job.last_digit.value + digits.x;
}

FUNCTION place flat_place(uint index) {
    place result = {index, 0u, 0u, 0u, true};
    return result;
}

FUNCTION place source_place(product_parameters s, assignment job, uint picture, uint y, uint x,
                            uint channel) {
    uint cell = (picture * s.y.source + y) * s.x.source + x;
    place result = {cell * job.pixel_floats + channel, y, x, 0u, true};
    return result;
}

/* Where a pixel's patch is anchored in the source. */
FUNCTION place anchor_place(product_parameters s, assignment job, uint number) {
    pixel spot = find_pixel(job, number);
    uint y = PASS == PASS_INPUT_GRAD ? spot.y : spot.y * s.y.stride.value;
    uint x = PASS == PASS_INPUT_GRAD ? spot.x : spot.x * s.x.stride.value;
    return source_place(s, job, spot.picture, y, x, job.first_channel);
}

/* The number of a pixel in the target as it lies in memory. A phase's last may be outside it. */
FUNCTION place target_place(product_parameters s, assignment job, uint number) {
    if (!HAS(TRAIT_SKIPS)) {
        return flat_place(number);
    }
    pixel spot = find_pixel(job, number);
    uint y = HAS(TRAIT_PHASES) ? spot.y * s.y.stride.value + job.phase_y : spot.y;
    uint x = HAS(TRAIT_PHASES) ? spot.x * s.x.stride.value + job.phase_x : spot.x;
    place result = flat_place((spot.picture * s.y.target + y) * s.x.target + x);
    result.exists = !HAS(TRAIT_PHASES) || (y < s.y.target && x < s.x.target);
    return result;
}

/* How far from the anchor a tap reads along one axis, as an index. */
FUNCTION place tap_offset(patch_axis axis, divisor stride, tap_origin origin, uint tap) {
    uint gap = origin.lead - tap * axis.dilation;
    if (!HAS(TRAIT_PHASES)) {
        return flat_place(PASS == PASS_INPUT_GRAD ? gap : 0u - gap);
    }
    uint strides = quotient(gap, stride);
    place result = flat_place(strides - origin.strides);
    result.exists = strides * stride.value == gap;
    return result;
}

/* Where an element of a patch is, from its anchor. */
FUNCTION place element_place(product_parameters s, assignment job, uint element) {
    uint tap = quotient(element, job.channels);
    uint tap_y = quotient(tap, job.kernel_width);
    place y = tap_offset(s.y, job.stride_y, job.origin_y, tap_y);
    uint tap_x = tap - tap_y * s.kernel_width.value;
    place x = tap_offset(s.x, job.stride_x, job.origin_x, tap_x);
    place result = source_place(s, job, 0u, y.index, x.index, element - tap * s.channels.value);
    result.taps = MASKS_TAPS ? 1u << tap_y | 1u << (MAX_MASKED_TAPS + tap_x) : 0u;
    result.exists = MASKS_TAPS || (y.exists && x.exists);
    return result;
}

/* Masks are made a row and a column of taps at a time, this many times. */
FUNCTION uint marking_trips(product_parameters s, assignment job) {
    uint rows = quotient(quotient(s.k, job.channels), job.kernel_width);
    return MASKS_TAPS ? max(rows, s.kernel_width.value) : 0u;
}

/* Gives an anchor the bits of the row and the column numbered `tap`, if they lead below the limits.
 * A coordinate before the image is a large number, so one comparison finds either padding. */
FUNCTION uint tap_bits(product_parameters s, assignment job, uint tap, place anchor, uint limit_y,
                       uint limit_x) {
    place y = tap_offset(s.y, job.stride_y, job.origin_y, tap);
    place x = tap_offset(s.x, job.stride_x, job.origin_x, tap);
    return (y.exists && anchor.y + y.index < limit_y ? 1u << tap : 0u) |
           (x.exists && anchor.x + x.index < limit_x ? 1u << (MAX_MASKED_TAPS + tap) : 0u);
}

FUNCTION quad_places mark_quad(product_parameters s, assignment job, uint tap, quad_places quad) {
    quad.of[0].taps |= tap_bits(s, job, tap, quad.of[0], s.y.source, s.x.source);
    return quad;
}

FUNCTION bool has_tap(place anchor, place element) {
    return (element.taps & ~anchor.taps) == 0u;
}

/* Beyond the matrix, its last row or quad is read again: those results are never written. */
FUNCTION place outer_place(product_parameters s, assignment job, uint operand, uint offset) {
    uint size = operand == OPERAND_A ? s.m : s.n;
    uint outer = min((operand == OPERAND_A ? job.first_m : job.first_n) + offset,
                     size - (IS_WIDE(operand) && !IS_ALONG_K(operand) ? 4u : 1u));
    if (PASS == PASS_DENSE) {
        uint first = stored_part(job, operand) * size * s.k;
        return flat_place(first + (IS_ALONG_K(operand) ? outer * s.k : outer));
    }
    if (operand == OPERAND_A) {
        return PASS == PASS_KERNEL_GRAD ? element_place(s, job, outer)
                                        : anchor_place(s, job, outer);
    }
    return flat_place(PASS == PASS_INPUT_GRAD
                          ? (outer * s.parts.value + job.part) * s.channels.value
                          : job.part * s.n + outer);
}

/* With whole steps, only `step` is divided. It is the same for the whole group, and a GPU works
 * such numbers out once for many threads. Beyond K, A is absent and B repeats its end. */
FUNCTION place inner_place(product_parameters s, assignment job, uint operand, uint step,
                           uint offset) {
    bool whole = HAS(TRAIT_WHOLE_STEPS);
    uint last = s.k - (IS_WIDE(operand) && IS_ALONG_K(operand) ? 4u : 1u);
    uint k = whole ? step + offset : min(step + offset, last);
    uint divided = whole ? step : k;
    uint rest = whole ? offset : 0u;
    place result;
    if (PASS == PASS_DENSE) {
        result = flat_place(k * (IS_ALONG_K(operand) ? 1u : (operand == OPERAND_A ? s.m : s.n)));
    } else if (PASS == PASS_KERNEL_GRAD && operand == OPERAND_A) {
        result = anchor_place(s, job, divided);
        result.index += rest * job.image_floats;
    } else if (PASS == PASS_KERNEL_GRAD) {
        uint row = target_place(s, job, divided).index + rest * (s.y.target * s.x.target);
        result = flat_place(row * job.b_stride);
    } else if (operand == OPERAND_A) {
        result = element_place(s, job, divided);
        result.index += rest;
    } else if (PASS == PASS_CONV) {
        result = flat_place(k * job.b_stride);
    } else {
        result = flat_place(quotient(divided, job.channels) * job.b_stride + k);
    }
    result.exists = result.exists && (whole || step + offset < s.k);
    return result;
}

FUNCTION quad_places outer_quad(product_parameters s, assignment job, uint operand, uint offset) {
    uint gap = IS_WIDE(operand) || IS_ALONG_K(operand) ? 0u : 1u;
    quad_places result;
    UNROLL
    for (uint i = 0u; i < 4u; i++) {
        result.of[i] = outer_place(s, job, operand, offset + i * gap);
    }
    return result;
}

FUNCTION quad_places inner_quad(product_parameters s, assignment job, uint operand, uint step,
                                uint offset) {
    uint gap = IS_WIDE(operand) || !IS_ALONG_K(operand) ? 0u : 1u;
    quad_places result;
    UNROLL
    for (uint i = 0u; i < 4u; i++) {
        result.of[i] = inner_place(s, job, operand, step, offset + i * gap);
    }
    return result;
}

FUNCTION bool is_stored(product_parameters s, uint operand, place outer, place inner) {
    bool inside = MASKS_TAPS ? has_tap(outer, inner)
                             : outer.y + inner.y < s.y.source && outer.x + inner.x < s.x.source;
    return operand == OPERAND_B || (inner.exists && (PASS == PASS_DENSE || inside));
}

/* A quad on its way from memory. Nothing waits for it until settle() is called. */
STRUCT(arriving_quad) {
    float4 values;
    bool stored[4];
};

FUNCTION arriving_quad fetch_quad(product_parameters s, uint operand, quad_places outer,
                                  quad_places inner WITH_BUFFERS) {
    arriving_quad result;
    uint index[4];
    UNROLL
    for (uint i = 0u; i < 4u; i++) {
        result.stored[i] = is_stored(s, operand, outer.of[MASKS_TAPS ? 0u : i], inner.of[i]);
        index[i] =
            PASS == PASS_DENSE || result.stored[i] ? outer.of[i].index + inner.of[i].index : 0u;
    }
    if (IS_WIDE(operand)) {
        result.values = operand == OPERAND_A ? QUAD(a, index[0]) : QUAD(b, index[0]);
    } else if (operand == OPERAND_A) {
        result.values = FLOAT4(a[index[0]], a[index[1]], a[index[2]], a[index[3]]);
    } else {
        result.values = FLOAT4(b[index[0]], b[index[1]], b[index[2]], b[index[3]]);
    }
    return result;
}

/* What is absent reads as zero. */
FUNCTION float4 settle(arriving_quad quad) {
    return FLOAT4(quad.stored[0] ? quad.values.x : 0.0f, quad.stored[1] ? quad.values.y : 0.0f,
                  quad.stored[2] ? quad.values.z : 0.0f, quad.stored[3] ? quad.values.w : 0.0f);
}

/* A run of a patch's elements, by its first, or the box around a run of pixels' anchors, by its far
 * corner. An offset that takes the corner to a limit or beyond takes the whole box off the source.
 */
STRUCT(stretch) {
    place corner;
    uint limit_y;
    uint limit_x;
    bool one_tap;
};

FUNCTION stretch find_stretch(product_parameters s, assignment job, bool of_pixels, uint first,
                              uint last) {
    place near = anchor_place(s, job, first);
    stretch result;
    result.corner = of_pixels ? anchor_place(s, job, last) : element_place(s, job, first);
    if (of_pixels && near.y != result.corner.y) {
        near.x = 0u;
        result.corner.x =
            (s.middle_digit.value - 1u) * (PASS == PASS_INPUT_GRAD ? 1u : s.x.stride.value);
    }
    result.limit_y = s.y.source + result.corner.y - near.y;
    result.limit_x = s.x.source + result.corner.x - near.x;
    result.one_tap = quotient(first, job.channels) == quotient(last, job.channels);
    return result;
}

FUNCTION stretch own_stretch(product_parameters s, assignment job) {
    stretch own = find_stretch(s, job, PASS != PASS_KERNEL_GRAD, job.first_m,
                               min(job.first_m + TILE_M, s.m) - 1u);
    for (uint tap = 0u; HAS(TRAIT_SKIPS) && tap < marking_trips(s, job); tap++) {
        own.corner.taps |= tap_bits(s, job, tap, own.corner, own.limit_y, own.limit_x);
    }
    return own;
}

/* Whether a step of the group's tile of A is all zeros, because it has one tap, which reads only
 * padding for these pixels or belongs to another phase. */
FUNCTION bool is_empty_step(product_parameters s, assignment job, stretch own, uint step) {
    if (!HAS(TRAIT_SKIPS)) {
        return false;
    }
    if (MASKS_TAPS) {
        return !has_tap(own.corner, element_place(s, job, step));
    }
    bool transposed = PASS == PASS_KERNEL_GRAD;
    uint last = HAS(TRAIT_WHOLE_STEPS) ? step : min(step + TILE_K, s.k) - 1u;
    stretch terms = find_stretch(s, job, transposed, step, last);
    stretch pixels = transposed ? terms : own;
    stretch elements = transposed ? own : terms;
    bool misses_y = pixels.corner.y + elements.corner.y >= pixels.limit_y;
    bool misses_x = pixels.corner.x + elements.corner.x >= pixels.limit_x;
    return elements.one_tap && (!elements.corner.exists || misses_y || misses_x);
}

/* Where a row of the group's tile of C begins, without the tile's first column. */
FUNCTION place result_row(product_parameters s, assignment job, uint offset) {
    uint m = job.first_m + offset;
    bool has_pixels = PASS == PASS_CONV || PASS == PASS_INPUT_GRAD;
    place row = has_pixels ? target_place(s, job, m) : flat_place(m);
    uint line = PASS == PASS_DENSE ? job.part * s.m + m : row.index * s.parts.value + job.part;
    row.index = job.split * s.count + line * s.n;
    row.exists = row.exists && m < s.m;
    return row;
}

FUNCTION float4 read_bias(product_parameters s, assignment job, uint offset WITH_BUFFERS) {
    uint n = job.first_n + offset;
    uint first = job.part * s.n;
    uint last = s.n - 1u;
    if (s.has_bias == 0u || n > last) {
        return ZERO_QUAD;
    }
    if (HAS(TRAIT_WIDE_C)) {
        return QUAD(bias, first + n);
    }
    return FLOAT4(bias[first + n], bias[first + min(n + 1u, last)], bias[first + min(n + 2u, last)],
                  bias[first + min(n + 3u, last)]);
}

/* Writes what of the quad is inside C. */
FUNCTION void write_quad(product_parameters s, assignment job, place row, uint offset,
                         float4 quad WITH_BUFFERS) {
    uint n = job.first_n + offset;
    uint index = row.index + n;
    if (!row.exists || n >= s.n) {
        return;
    }
    if (!HAS(TRAIT_WIDE_C)) {
        UNROLL
        for (uint i = 0u; i < 4u; i++) {
            if (n + i < s.n) {
                write_result(index + i, component(quad, i) AND_BUFFERS);
            }
        }
        return;
    }
    write_result_quad(index, quad AND_BUFFERS);
}
