/* Max pooling and its gradient, which needs no atomics. Where windows overlap, a thread has one
 * input cell, visits the windows that cover it, and takes dy from those that it wins. Where they do
 * not, a thread has the cells from the start of one window to the start of the next. It has
 * WIDTH channels of them: 1, or an aligned 4. */
CONSTANT(1, MODE);
CONSTANT(2, WIDTH);

#define BUFFERS(INPUT, OUTPUT) \
    INPUT(0, float, x) \
    INPUT(1, float, dy) \
    INPUT(2, float, spare) \
    EPILOGUE_BUFFERS(INPUT, OUTPUT)

RESOURCES(max_pool_parameters, BUFFERS, NO_SHARED)
INPUT_QUADS(0, x)
INPUT_QUADS(1, dy)

#include "epilogue.glsl"

#define READ(from, index) \
    (WIDTH == 4u ? QUAD(from, TO_UINT(index)) : FLOAT4(from[index], 0.0f, 0.0f, 0.0f))

/* One image, and the first of a thread's channels in it. */
STRUCT(plane) {
    int picture;
    int channel;
};

FUNCTION int cell_index(max_pool_parameters s, plane of, int row, int column) {
    return ((of.picture * s.input_height + row) * s.input_width + column) *
               TO_INT(s.runs.value * WIDTH) +
           of.channel;
}

FUNCTION int window_index(max_pool_parameters s, plane of, int row, int column) {
    return ((of.picture * s.output_height + row) * s.output_width + column) *
               TO_INT(s.runs.value * WIDTH) +
           of.channel;
}

/* Each channel's largest value in a window, and the cell_index() where it is. */
STRUCT(winners) {
    int index[4];
    float value[4];
};

FUNCTION winners find_winners(max_pool_parameters s, plane of, int row, int column WITH_BUFFERS) {
    int top = row * TO_INT(s.stride_y.value) - s.before_y;
    int left = column * TO_INT(s.stride_x.value) - s.before_x;
    int first = cell_index(s, of, max(top, 0), max(left, 0));
    winners best = {{first, first, first, first},
                    {MINUS_INFINITY, MINUS_INFINITY, MINUS_INFINITY, MINUS_INFINITY}};
    for (int y = max(top, 0); y < min(top + s.size_y, s.input_height); y++) {
        for (int z = max(left, 0); z < min(left + s.size_x, s.input_width); z++) {
            int index = cell_index(s, of, y, z);
            float4 values = READ(x, index);
            UNROLL
            for (uint i = 0u; i < 4u; i++) {
                float value = component(values, i);
                bool beats = is_nan(best.value[i]) ? false : value > best.value[i];
                bool wins = is_nan(value) ? true : beats;
                best.index[i] = wins ? index : best.index[i];
                best.value[i] = wins ? value : best.value[i];
            }
        }
    }
    return best;
}

/* What a window sends back to one of its cells. */
FUNCTION float4 share_of(winners best, int index, float4 upstream) {
    return FLOAT4(
        best.index[0] == index ? upstream.x : 0.0f, best.index[1] == index ? upstream.y : 0.0f,
        best.index[2] == index ? upstream.z : 0.0f, best.index[3] == index ? upstream.w : 0.0f);
}

FUNCTION void write_values(int index, float4 values WITH_BUFFERS) {
    if (WIDTH == 4u) {
        write_result_quad(TO_UINT(index), values AND_BUFFERS);
    } else {
        write_result(TO_UINT(index), values.x AND_BUFFERS);
    }
}

FUNCTION int first_window(int cell, int size, divisor stride) {
    return TO_INT(quotient(TO_UINT(max(cell - size + TO_INT(stride.value), 0)), stride));
}

FUNCTION int last_window(int cell, divisor stride, int windows) {
    return min(TO_INT(quotient(TO_UINT(cell), stride)), windows - 1);
}

FUNCTION float4 cell_gradient(max_pool_parameters s, plane of, int y, int z WITH_BUFFERS) {
    int bottom = last_window(y + s.before_y, s.stride_y, s.output_height);
    int right = last_window(z + s.before_x, s.stride_x, s.output_width);
    int left = first_window(z + s.before_x, s.size_x, s.stride_x);
    float4 total = ZERO_QUAD;
    for (int row = first_window(y + s.before_y, s.size_y, s.stride_y); row <= bottom; row++) {
        for (int column = left; column <= right; column++) {
            total += share_of(find_winners(s, of, row, column AND_BUFFERS), cell_index(s, of, y, z),
                              READ(dy, window_index(s, of, row, column)));
        }
    }
    return total;
}

/* The last blocks may hold only cells that no window reached. */
FUNCTION void write_block(max_pool_parameters s, plane of, int row, int column WITH_BUFFERS) {
    bool has_window = row < s.output_height && column < s.output_width;
    winners best = find_winners(s, of, row, column AND_BUFFERS);
    float4 upstream = has_window ? READ(dy, window_index(s, of, row, column)) : ZERO_QUAD;
    int top = row * TO_INT(s.stride_y.value) - s.before_y;
    int left = column * TO_INT(s.stride_x.value) - s.before_x;
    for (int y = max(top, 0); y < min(top + TO_INT(s.stride_y.value), s.input_height); y++) {
        for (int z = max(left, 0); z < min(left + TO_INT(s.stride_x.value), s.input_width); z++) {
            int index = cell_index(s, of, y, z);
            write_values(index, share_of(best, index, upstream) AND_BUFFERS);
        }
    }
}

MAIN(max_pool_parameters, BUFFERS, NO_SHARED) {
    uint i = ITEM;
    if (i >= p.count) {
        return;
    }
    uint pixel = quotient(i, p.runs);
    uint line = quotient(pixel, p.grid_width);
    plane of = {TO_INT(quotient(line, p.grid_height)), TO_INT((i - pixel * p.runs.value) * WIDTH)};
    int row = TO_INT(line) - of.picture * TO_INT(p.grid_height.value);
    int column = TO_INT(pixel - line * p.grid_width.value);
    if (MODE == POOL_GRADIENT_BY_BLOCKS) {
        write_block(p, of, row, column AND_BUFFERS);
    } else if (MODE == POOL_GRADIENT_BY_CELLS) {
        write_values(TO_INT(i * WIDTH), cell_gradient(p, of, row, column AND_BUFFERS) AND_BUFFERS);
    } else {
        winners best = find_winners(p, of, row, column AND_BUFFERS);
        write_values(TO_INT(i * WIDTH), FLOAT4(best.value[0], best.value[1], best.value[2],
                                               best.value[3]) AND_BUFFERS);
    }
}
