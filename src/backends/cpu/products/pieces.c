/* Cuts a convolution into smaller ones, for a library that does each on one thread. */
#include "backends/cpu/products/products.h"

/* Each piece of a kernel's gradient has a result of its own, and together they may take this much.
 */
static const int64_t most_gradient_bytes = 128 << 20;

/* Followers should find a piece in the cache, and each piece reads the kernel again. */
enum { CACHED_BYTES = 256 << 10, KERNELS_IN_A_PIECE = 4 };
enum { FEWEST_A_THREAD = 2, MOST_A_THREAD = 64 };

/* Only a forward pass is cut into bands, since the bands of a gradient would overlap. */
int64_t bt_conv_piece_count(const cpu_task *task) {
    const operation *op = task->op;
    const window_attributes *w = &op->attributes.window;
    int64_t threads = bt_useful_threads(task->cpu, bt_operation_flops(op) / 2);
    if (op->kind == OP_CONV_KERNEL_GRAD) {
        return clamp_to(most_gradient_bytes / type_bytes(&op->outputs[0]), 1,
                        min_of(threads, w->images));
    }
    if (op->kind == OP_CONV && w->images < threads) {
        return w->images * min_of(divide_up(threads, w->images), w->y.output);
    }
    int64_t piece_bytes = max_of(CACHED_BYTES, KERNELS_IN_A_PIECE * type_bytes(&op->inputs[1]));
    int64_t each = type_bytes(&op->outputs[0]) / piece_bytes / threads;
    return min_of(threads * clamp_to(each, threads == 1 ? 1 : FEWEST_A_THREAD, MOST_A_THREAD),
                  w->images);
}

conv_piece bt_conv_piece(const operation *op, int64_t count, int64_t index) {
    const window_attributes *w = &op->attributes.window;
    const window_axis *y = &w->y;
    int64_t bands = divide_up(count, w->images);
    interval images = part_of(w->images, 1, count / bands, index / bands);
    interval outputs = part_of(y->output, 1, bands, index % bands);
    int64_t top = outputs.begin * y->stride - y->before;
    int64_t bottom = window_span(y, outputs.end) - y->before;
    interval inputs = {max_of(top, 0),
                       outputs.end == y->output ? y->input : min_of(bottom, y->input)};
    conv_piece piece = {*w, (images.begin * y->input + inputs.begin) * w->x.input * w->channels,
                        (images.begin * y->output + outputs.begin) * w->x.output * w->filters};
    piece.window.images = length_of(images);
    piece.window.y.input = length_of(inputs);
    piece.window.y.output = length_of(outputs);
    piece.window.y.before = inputs.begin - top;
    return piece;
}
