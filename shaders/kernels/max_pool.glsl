/* Max pooling and its gradient, which needs no atomics. Where windows overlap, a thread has one
 * input cell, visits the windows that cover it, and takes dy from those that it wins. Where they do
 * not, a thread has the cells from the start of one window to the start of the next. */
#include "ending.glsl"

CONSTANT(1, MODE);
CONSTANT(2, ENDING);

#define BUFFERS(INPUT, OUTPUT) \
    INPUT(0, float, x) \
    INPUT(1, float, dy) \
    OUTPUT(2, float, result) \
    INPUT(3, float, addend) \
    INPUT(4, float, at)

RESOURCES(max_pool_parameters, BUFFERS, NO_SHARED)

/* One channel of one image. */
STRUCT(plane) {
    int picture;
    int channel;
};

FUNCTION int cell_index(max_pool_parameters s, plane of, int row, int column) {
    return ((of.picture * s.input_height + row) * s.input_width + column) *
               TO_INT(s.channels.value) +
           of.channel;
}

FUNCTION int window_index(max_pool_parameters s, plane of, int row, int column) {
    return ((of.picture * s.output_height + row) * s.output_width + column) *
               TO_INT(s.channels.value) +
           of.channel;
}

STRUCT(winner) {
    int index;
    float value;
};

FUNCTION winner find_winner(max_pool_parameters s, plane of, int row, int column WITH_BUFFERS) {
    int top = row * TO_INT(s.stride_y.value) - s.before_y;
    int left = column * TO_INT(s.stride_x.value) - s.before_x;
    winner best = {-1, 0.0f};
    for (int y = max(top, 0); y < min(top + s.size_y, s.input_height); y++) {
        for (int z = max(left, 0); z < min(left + s.size_x, s.input_width); z++) {
            int index = cell_index(s, of, y, z);
            float value = x[index];
            if (best.index < 0 || is_nan(value) || (value > best.value && !is_nan(best.value))) {
                best.index = index;
                best.value = value;
            }
        }
    }
    return best;
}

FUNCTION int first_window(int cell, int size, divisor stride) {
    return TO_INT(quotient(TO_UINT(max(cell - size + TO_INT(stride.value), 0)), stride));
}

FUNCTION int last_window(int cell, divisor stride, int windows) {
    return min(TO_INT(quotient(TO_UINT(cell), stride)), windows - 1);
}

FUNCTION float cell_gradient(max_pool_parameters s, plane of, int y, int z WITH_BUFFERS) {
    int bottom = last_window(y + s.before_y, s.stride_y, s.output_height);
    int right = last_window(z + s.before_x, s.stride_x, s.output_width);
    int left = first_window(z + s.before_x, s.size_x, s.stride_x);
    float total = 0.0f;
    for (int row = first_window(y + s.before_y, s.size_y, s.stride_y); row <= bottom; row++) {
        for (int column = left; column <= right; column++) {
            if (find_winner(s, of, row, column AND_BUFFERS).index == cell_index(s, of, y, z)) {
                total += dy[window_index(s, of, row, column)];
            }
        }
    }
    return total;
}

/* The last blocks may hold only cells that no window reached. */
FUNCTION void write_block(max_pool_parameters s, plane of, int row, int column WITH_BUFFERS) {
    bool has_window = row < s.output_height && column < s.output_width;
    int won = has_window ? find_winner(s, of, row, column AND_BUFFERS).index : -1;
    float upstream = has_window ? dy[window_index(s, of, row, column)] : 0.0f;
    int top = row * TO_INT(s.stride_y.value) - s.before_y;
    int left = column * TO_INT(s.stride_x.value) - s.before_x;
    for (int y = max(top, 0); y < min(top + TO_INT(s.stride_y.value), s.input_height); y++) {
        for (int z = max(left, 0); z < min(left + TO_INT(s.stride_x.value), s.input_width); z++) {
            int index = cell_index(s, of, y, z);
            result[index] = ENDED(ENDING, s.ending, index == won ? upstream : 0.0f, index);
        }
    }
}

MAIN(max_pool_parameters, BUFFERS, NO_SHARED) {
    uint i = ITEM;
    if (i >= p.count) {
        return;
    }
    uint pixel = quotient(i, p.channels);
    uint line = quotient(pixel, p.grid_width);
    plane of = {TO_INT(quotient(line, p.grid_height)), TO_INT(i - pixel * p.channels.value)};
    int row = TO_INT(line) - of.picture * TO_INT(p.grid_height.value);
    int column = TO_INT(pixel - line * p.grid_width.value);
    if (MODE == POOL_GRADIENT_BY_BLOCKS) {
        write_block(p, of, row, column AND_BUFFERS);
    } else {
        float value = MODE == POOL_FORWARD ? find_winner(p, of, row, column AND_BUFFERS).value
                                           : cell_gradient(p, of, row, column AND_BUFFERS);
        result[i] = ENDED(ENDING, p.ending, value, i);
    }
}
