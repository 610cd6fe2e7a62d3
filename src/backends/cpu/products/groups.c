/* A depthwise convolution, or another whose groups are too narrow for matrix products.
 *
 * Each lane of a vector takes one group, so the same member of every group must lie together. In a
 * depthwise convolution they do. Otherwise each pixel, a matrix of groups by members, is transposed
 * on its way in and out, and so is each row of the kernel.
 */
#include <string.h>

#include "backends/cpu/products/products.h"

/* A kernel's gradient takes a band of pixels through every tap while it is in the second cache.
 * The other two bound the length of a float sum. */
enum { BAND_FLOATS = 16 << 10, BAND_PIXELS = 1024, SHARE_PIXELS = 64 << 10 };

typedef struct {
    const cpu_task *task;
    const window_attributes *window;
    const vector_set *vectors;
    int64_t channels; /* Of one group, as are the filters. */
    int64_t filters;
    const float *inputs[PRODUCT_BIAS + 1]; /* With their members together, as is the result. */
    float *result;
    float *parts; /* Of a kernel's gradient, in the kernel's own order. */
    int64_t part_count;
} convolution;

/* What is left over after whole vectors is done a float at a time, so narrower ones may be best. */
static const vector_set *choose_vectors(const vector_set *best, int64_t groups) {
    const vector_set *sets[MAX_VECTOR_SETS + 1];
    bt_vector_sets(sets);
    for (const vector_set **next = sets; *next != NULL; next++) {
        int64_t lanes = (*next)->lanes;
        if (lanes < best->lanes &&
            groups / lanes + groups % lanes < groups / best->lanes + groups % best->lanes) {
            best = *next;
        }
    }
    return best;
}

typedef struct {
    const float *from;
    float *to;
    int64_t rows;
    int64_t columns;
} transposition;

static void transpose(transposition self, int64_t begin, int64_t end) {
    int64_t size = self.rows * self.columns;
    for (int64_t first = begin * size; first < end * size; first += size) {
        for (int64_t column = 0; column < self.columns; column++) {
            for (int64_t row = 0; row < self.rows; row++) {
                self.to[first + column * self.rows + row] =
                    self.from[first + row * self.columns + column];
            }
        }
    }
}

static void transpose_range(const cpu_task *pass, int64_t begin, int64_t end) {
    transpose(*(const transposition *)pass->state, begin, end);
}

/* The taps along an axis that reach a cell of the result, in the order of the cells that they read.
 */
typedef struct {
    int64_t count;
    int64_t first_tap;
    int64_t tap_step;
    int64_t first_source;
    int64_t source_step;
    int64_t repeats; /* How many cells, a period apart, have the same taps. */
} reach;

static int64_t common_divisor(int64_t a, int64_t b) {
    return b == 0 ? a : common_divisor(b, a % b);
}

/* With a stride, only every so many taps join an input to an output. */
static reach taps_from_outputs(const window_axis *axis, int64_t cell) {
    int64_t period = axis->stride / common_divisor(axis->stride, axis->dilation);
    for (int64_t tap = 0; tap < min_of(period, axis->size); tap++) {
        if ((cell + axis->before - tap * axis->dilation) % axis->stride == 0) {
            int64_t count = divide_up(axis->size - tap, period);
            int64_t last = tap + (count - 1) * period;
            return (reach){count, last, -period,
                           (cell + axis->before - last * axis->dilation) / axis->stride,
                           axis->dilation * period / axis->stride};
        }
    }
    return (reach){.source_step = 1};
}

static reach reach_of(const window_axis *axis, int64_t cell, bool forward) {
    reach all = forward
                    ? (reach){axis->size, 0, 1, cell * axis->stride - axis->before, axis->dilation}
                    : taps_from_outputs(axis, cell);
    int64_t limit = forward ? axis->input : axis->output;
    int64_t spare = limit - 1 - all.first_source - (all.count - 1) * all.source_step;
    if (all.count == 0 || (all.first_source >= 0 && spare >= 0)) {
        all.repeats = all.count == 0 ? INT64_MAX : spare / (forward ? axis->stride : 1) + 1;
        return all;
    }
    int64_t skipped = divide_up(max_of(-all.first_source, 0), all.source_step);
    int64_t count = all.count - skipped - divide_up(max_of(-spare, 0), all.source_step);
    return count <= 0 ? (reach){.repeats = 1}
                      : (reach){count,           all.first_tap + skipped * all.tap_step,
                                all.tap_step,    all.first_source + skipped * all.source_step,
                                all.source_step, 1};
}

/* One line of the result of either of the first two passes, counted through the batch. */
static void convolve_line(const convolution *self, int64_t line) {
    const window_attributes *w = self->window;
    bool forward = self->task->op->kind == OP_CONV;
    const int64_t *from = self->task->op->inputs[0].shape.dims;
    const int64_t *to = self->task->op->outputs[0].shape.dims;
    int64_t tap_floats = self->channels * w->filters;
    int64_t period = forward ? 1 : w->x.stride;
    reach ys = reach_of(&w->y, line % to[1], forward);
    group_sum sum = {.terms = {{from[3] / w->groups, w->groups, forward ? w->filters : w->groups},
                               {ys.count, ys.source_step * from[2] * from[3],
                                ys.tap_step * w->x.size * tap_floats}},
                     .groups = w->groups,
                     .source_step = (forward ? w->x.stride : 1) * from[3],
                     .result_step = period * to[3]};
    for (int64_t first = 0; first < min_of(period, to[2]); first++) {
        for (int64_t x = first; x < to[2]; x += sum.pixels * period) {
            reach xs = reach_of(&w->x, x, forward);
            sum.pixels = min_of(xs.repeats, divide_up(to[2] - x, period));
            sum.terms[2] =
                (term_axis){xs.count, xs.source_step * from[3], xs.tap_step * tap_floats};
            int64_t pixel = (line / to[1] * from[1] + ys.first_source) * from[2] + xs.first_source;
            sum.source = self->inputs[0] + pixel * from[3];
            for (int64_t member = 0; member < to[3]; member += w->groups) {
                sum.factors = self->inputs[1] +
                              (ys.first_tap * w->x.size + xs.first_tap) * tap_floats +
                              member * (forward ? 1 : self->filters);
                sum.bias = self->inputs[PRODUCT_BIAS] ? self->inputs[PRODUCT_BIAS] + member : NULL;
                sum.result = self->result + (line * to[2] + x) * to[3] + member;
                self->vectors->sum_groups(&sum);
            }
        }
    }
}

static void convolve_lines(const cpu_task *pass, int64_t begin, int64_t end) {
    const convolution *self = pass->state;
    const int64_t *dims = pass->op->outputs[0].shape.dims;
    int64_t groups = self->window->groups;
    for (int64_t line = begin; line < end; line++) {
        convolve_line(self, line);
        if (dims[3] > groups) {
            transpose((transposition){self->result, pass->outputs[0], dims[3] / groups, groups},
                      line * dims[2], (line + 1) * dims[2]);
        }
    }
}

/* The part of a tap's reach that is among some outputs. */
static tap_reach within(const window_axis *axis, int64_t tap, interval outputs) {
    tap_reach all = bt_tap_reach(axis, tap);
    int64_t first = max_of(all.first_output, outputs.begin);
    return (tap_reach){first, all.first_input + (first - all.first_output) * axis->stride,
                       min_of(all.first_output + all.count, outputs.end) - first};
}

static void add_band(const convolution *self, int64_t image, interval rows, interval columns,
                     float *gradient) {
    const window_attributes *w = self->window;
    for (int64_t tap_y = 0; tap_y < w->y.size; tap_y++) {
        tap_reach ys = within(&w->y, tap_y, rows);
        for (int64_t tap_x = 0; ys.count > 0 && tap_x < w->x.size; tap_x++) {
            tap_reach xs = within(&w->x, tap_x, columns);
            int64_t input = (image * w->y.input + ys.first_input) * w->x.input + xs.first_input;
            int64_t output =
                (image * w->y.output + ys.first_output) * w->x.output + xs.first_output;
            float *weights = gradient + (tap_y * w->x.size + tap_x) * self->channels * w->filters;
            for (int64_t member = 0; xs.count > 0 && member < w->filters; member += w->groups) {
                self->vectors->sum_groups(
                    &(group_sum){.source = self->inputs[0] + input * w->channels,
                                 .factors = self->inputs[1] + output * w->filters + member,
                                 .result = weights + member,
                                 .accumulates = true,
                                 .terms = {{1},
                                           {ys.count, w->y.stride * w->x.input * w->channels,
                                            w->x.output * w->filters},
                                           {xs.count, w->x.stride * w->channels, w->filters}},
                                 .groups = w->groups,
                                 .pixels = self->channels,
                                 .source_step = w->groups,
                                 .result_step = w->filters});
            }
        }
    }
}

static void sum_part(const void *job, int64_t part, const team_member *member) {
    (void)member;
    const convolution *self = job;
    const window_attributes *w = self->window;
    int64_t size = type_count(&self->task->op->outputs[0]);
    float *gradient = memset(self->result + part * size, 0, (size_t)size * sizeof(float));
    int64_t pixels = clamp_to(BAND_FLOATS / w->filters, 16, BAND_PIXELS);
    interval lines = part_of(w->images * w->y.output, 1, self->part_count, part);
    for (int64_t line = lines.begin, height = 0; line < lines.end; line += height) {
        int64_t y = line % w->y.output;
        height = min_of(divide_up(pixels, w->x.output), min_of(w->y.output - y, lines.end - line));
        for (int64_t x = 0; x < w->x.output; x += pixels) {
            add_band(self, line / w->y.output, (interval){y, y + height}, (interval){x, x + pixels},
                     gradient);
        }
    }
    if (self->filters > 1) {
        transpose((transposition){gradient, self->parts + part * size, self->filters, w->groups}, 0,
                  size / w->filters);
    }
}

static int64_t count_parts(const cpu_task *task) {
    const window_attributes *w = &task->op->attributes.window;
    int64_t lines = w->images * w->y.output;
    return min_of(max_of(bt_useful_threads(task->cpu, bt_operation_flops(task->op)),
                         divide_up(lines * w->x.output, SHARE_PIXELS)),
                  lines);
}

/* The floats of its transposed copy, if it needs one. */
static int64_t copy_floats(const operation *op, const tensor_type *type) {
    return type_columns(type) > op->attributes.window.groups ? type_count(type) : 0;
}

static int64_t scratch_bytes(const cpu_task *task) {
    const operation *op = task->op;
    int64_t floats = copy_floats(op, &op->outputs[0]);
    if (op->kind == OP_CONV_KERNEL_GRAD) {
        floats = count_parts(task) * (floats + type_count(&op->outputs[0]));
    }
    for (int i = 0; i <= PRODUCT_BIAS && i < op->input_count; i++) {
        floats += copy_floats(op, &op->inputs[i]);
    }
    return floats * (int64_t)sizeof(float);
}

/* Returns the scratch memory that is left. */
static float *gather_members(convolution *self, float *room) {
    cpu_task pass = *self->task;
    for (int i = 0; i <= PRODUCT_BIAS && pass.inputs[i] != NULL; i++) {
        const tensor_type *type = &pass.op->inputs[i];
        self->inputs[i] = pass.inputs[i];
        if (copy_floats(pass.op, type) > 0) {
            int64_t groups = self->window->groups;
            transposition copy = {pass.inputs[i], room, groups, type_columns(type) / groups};
            pass.state = &copy;
            bt_parallel_for(&pass, type_rows(type), 2 * type_columns(type), transpose_range);
            self->inputs[i] = room;
            room += type_count(type);
        }
    }
    return room;
}

static void convolve(const cpu_task *task) {
    const window_attributes *w = &task->op->attributes.window;
    const tensor_type *result = &task->op->outputs[0];
    convolution self = {task, w, choose_vectors(task->cpu->vectors, w->groups),
                        w->channels / w->groups, w->filters / w->groups};
    float *room = gather_members(&self, task->scratch);
    if (task->op->kind == OP_CONV_KERNEL_GRAD) {
        self.part_count = count_parts(task);
        self.result = room;
        self.parts = room + self.part_count * copy_floats(task->op, result);
        bt_team_run(task->cpu->team, self.part_count, sum_part, &self);
        bt_join_parts(task, self.parts, self.part_count);
        return;
    }
    self.result = copy_floats(task->op, result) > 0 ? room : task->outputs[0];
    cpu_task pass = *task;
    pass.state = &self;
    int64_t lines = result->shape.dims[0] * result->shape.dims[1];
    double cost = bt_operation_flops(task->op) / (double)(lines * self.vectors->lanes);
    bt_parallel_produce(&pass, lines, (int64_t)cost + 1, convolve_lines);
}

const cpu_kernel bt_group_convolution = {"a group in each lane", convolve,
                                         .scratch_bytes = scratch_bytes, .takes_epilogue = true,
                                         .feeds_updates = true};
