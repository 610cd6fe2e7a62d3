/* Max pooling or, with GRADIENT, its gradient. The gradient is a gather, so it needs no atomics:
 * each input cell visits the windows that cover it and takes dy from those that it wins. */
CONSTANT(1, GRADIENT);

FUNCTION int first_window(int cell, int before, int size, int stride) {
    return max(cell + before - size + stride, 0) / stride;
}

#define BUFFERS(INPUT, OUTPUT) \
    INPUT(0, float, x) \
    INPUT(1, float, dy) \
    OUTPUT(2, float, result)

KERNEL(max_pool_parameters, BUFFERS, NO_SHARED) {
    uint i = ITEM;
    if (i >= p.count) {
        return;
    }
    uint pixel = quotient(i, p.channels);
    uint line = quotient(pixel, p.grid_width);
    int picture = TO_INT(quotient(line, p.grid_height));
    int channels = TO_INT(p.channels.value);
    int channel = TO_INT(i - pixel * p.channels.value);
    int top = TO_INT(line) - picture * TO_INT(p.grid_height.value);
    int left = TO_INT(pixel - line * p.grid_width.value);
    int bottom = top;
    int right = left;
    if (GRADIENT != 0u) {
        bottom = min((top + p.before_y) / p.stride_y, p.output_height - 1);
        right = min((left + p.before_x) / p.stride_x, p.output_width - 1);
        top = first_window(top, p.before_y, p.size_y, p.stride_y);
        left = first_window(left, p.before_x, p.size_x, p.stride_x);
    }

    float total = 0.0f;
    for (int row = top; row <= bottom; row++) {
        for (int column = left; column <= right; column++) {
            int start_y = row * p.stride_y - p.before_y;
            int start_x = column * p.stride_x - p.before_x;
            int winner = -1;
            float best = 0.0f;
            for (int y = max(start_y, 0); y < min(start_y + p.size_y, p.input_height); y++) {
                for (int z = max(start_x, 0); z < min(start_x + p.size_x, p.input_width); z++) {
                    int index =
                        ((picture * p.input_height + y) * p.input_width + z) * channels + channel;
                    float value = x[index];
                    if (winner < 0 || is_nan(value) || (value > best && !is_nan(best))) {
                        winner = index;
                        best = value;
                    }
                }
            }
            if (GRADIENT == 0u) {
                total = best;
            } else if (winner == TO_INT(i)) {
                total +=
                    dy[((picture * p.output_height + row) * p.output_width + column) * channels +
                       channel];
            }
        }
    }
    result[i] = total;
}
