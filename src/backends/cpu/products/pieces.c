/* Cuts a convolution into smaller ones, for a library that does each on one thread. */
#include "backends/cpu/products/products.h"

/* Each share of a kernel's gradient has a result of its own, and together they may take this much.
 */
static const int64_t most_gradient_bytes = 128 << 20;

/* An epilogue should find a piece in the cache, and each piece reads the kernel again. */
enum { CACHED_BYTES = 256 << 10, KERNELS_IN_A_PIECE = 4 };
enum { FEWEST_A_THREAD = 2, MOST_A_THREAD = 64 };

/* oneDNN may add up a kernel's gradient pixel by pixel in one float, which over 2 million pixels
 * is off by up to 1e-2. So a piece has about this many pixels, and a share this many pieces.
 * Smaller pieces show the cost of a call. */
enum { SUMMED_PIXELS = 2048, SUMMED_PIECES = 256, TESTED_PIXELS = 24 };

/* Bands are cut across the height, unless the images are one row, as a Conv1D's are. */
static bool is_one_row(const window_attributes *window) {
    return window->y.input == 1 && window->y.output == 1;
}

static conv_cut cut_kernel_gradient(const cpu_task *task, int64_t threads) {
    const operation *op = task->op;
    int64_t most = task->cpu->switches->kernels.shares_all ? TESTED_PIXELS : SUMMED_PIXELS;
    const window_attributes *w = &op->attributes.window;
    int64_t shares =
        clamp_to(most_gradient_bytes / type_bytes(&op->outputs[0]), 1, min_of(threads, w->images));
    int64_t pixels = w->y.output * w->x.output;
    int64_t pieces = 0;
    if (pixels > most) {
        /* A band that is thinner than the window would get oneDNN's slowest kernel. */
        const window_axis *axis = is_one_row(w) ? &w->x : &w->y;
        int64_t thick_bands = max_of(axis->output / window_span(axis, 1), 1);
        pieces = w->images * min_of(divide_up(pixels, most), thick_bands);
    } else {
        pieces = min_of(round_up(divide_up(w->images, most / pixels), shares), w->images);
    }
    return (conv_cut){pieces, shares * divide_up(pieces, shares * SUMMED_PIECES)};
}

/* An input gradient is not cut into bands, since they would overlap. */
static int64_t count_pieces(const operation *op, int64_t threads) {
    const window_attributes *w = &op->attributes.window;
    if (op->kind == OP_CONV && w->images < threads) {
        return w->images * min_of(divide_up(threads, w->images), w->y.output);
    }
    int64_t piece_bytes = max_of(CACHED_BYTES, KERNELS_IN_A_PIECE * type_bytes(&op->inputs[1]));
    int64_t each = type_bytes(&op->outputs[0]) / piece_bytes / threads;
    return min_of(threads * clamp_to(each, threads == 1 ? 1 : FEWEST_A_THREAD, MOST_A_THREAD),
                  w->images);
}

conv_cut bt_conv_cut(const cpu_task *task) {
    int64_t threads = bt_useful_threads(task->cpu, bt_operation_flops(task->op) / 2);
    if (task->op->kind == OP_CONV_KERNEL_GRAD) {
        return cut_kernel_gradient(task, threads);
    }
    int64_t pieces = count_pieces(task->op, threads);
    return (conv_cut){pieces, pieces};
}

conv_piece bt_conv_piece(const operation *op, int64_t count, int64_t index) {
    const window_attributes *w = &op->attributes.window;
    conv_piece piece = {*w};
    window_axis *axis = is_one_row(w) ? &piece.window.x : &piece.window.y;
    int64_t bands = divide_up(count, w->images);
    interval images = part_of(w->images, 1, count / bands, index / bands);
    interval outputs = part_of(axis->output, 1, bands, index % bands);
    int64_t top = outputs.begin * axis->stride - axis->before;
    int64_t bottom = window_span(axis, outputs.end) - axis->before;
    interval inputs = {max_of(top, 0),
                       outputs.end == axis->output ? axis->input : min_of(bottom, axis->input)};
    int64_t input_line = w->y.input * w->x.input / axis->input * w->channels;
    int64_t output_line = w->y.output * w->x.output / axis->output * w->filters;
    piece.first_input = (images.begin * axis->input + inputs.begin) * input_line;
    piece.first_output = (images.begin * axis->output + outputs.begin) * output_line;
    piece.window.images = length_of(images);
    axis->input = length_of(inputs);
    axis->output = length_of(outputs);
    axis->before = inputs.begin - top;
    return piece;
}
