/* Shares a convolution by Winograd's method out among the threads. With a 3 x 3 window it does a
 * quarter of the multiplications, and with one of 5 x 5 about a third. */
#include "backends/cpu/products/products.h"

/* A block has more tiles the larger the kernel, which each block fetches again. */
enum { FEWEST_TILES = 24, MOST_TILES = 96, WEIGHTS_FOR_EACH_TILE = 1400 };

/* The tiles that a kernel's gradient sums at a time, and the most channels or filters in a block.
 */
enum { GRADIENT_TILES = 64, GRADIENT_BLOCK = 128 };

/* The times that it adds those to one float sum. Transforming back magnifies the sum's rounding, so
 * they are fewer than a plain product's blocks. */
enum { MOST_GRADIENT_ROUNDS = 64 };

/* Where the tiles are many, so are the items, for evening out a thread that is late. */
enum { GRADIENT_ITEMS_A_THREAD = 4 };

static bool is_dense(const window_axis *axis) {
    return axis->stride == 1 && axis->dilation == 1 && axis->size >= 2 &&
           axis->size < WINOGRAD_SIDE;
}

bool bt_winograd_fits(const processor *cpu, const window_attributes *window) {
    int lanes = cpu->vectors->lanes;
    return window->groups == 1 && is_dense(&window->y) && is_dense(&window->x) &&
           window->y.size == window->x.size && window->channels % lanes == 0 &&
           window->filters % lanes == 0;
}

static winograd_shape shape_of(const window_attributes *window, op_kind kind) {
    winograd_shape shape = {*window, kind == OP_CONV_INPUT_GRAD,
                            WINOGRAD_SIDE + 1 - window->x.size};
    if (shape.flips) {
        shape.window = bt_window_reversed(window);
    }
    shape.tiles_across = divide_up(shape.window.x.output, shape.step);
    shape.tiles_down = divide_up(shape.window.y.output, shape.step);
    int64_t tiles =
        round_up(window->channels * window->filters / WEIGHTS_FOR_EACH_TILE, STRIP_ROWS);
    shape.tiles_at_once =
        kind == OP_CONV_KERNEL_GRAD ? GRADIENT_TILES : clamp_to(tiles, FEWEST_TILES, MOST_TILES);
    return shape;
}

static int64_t tile_count(const winograd_shape *shape) {
    return shape->window.images * shape->tiles_down * shape->tiles_across;
}

/* The two factors were fitted to the kernel benchmark. */
double bt_winograd_cost(const window_attributes *window) {
    const double for_each_tile_and_channel = 300;
    const double for_each_channel_and_filter = 700;
    winograd_shape shape = shape_of(window, OP_CONV);
    double tiles = (double)tile_count(&shape);
    return (double)(window->channels * window->filters) *
               (tiles * WINOGRAD_PLANES + for_each_channel_and_filter) +
           tiles * (double)(window->channels + window->filters) * for_each_tile_and_channel;
}

/* Scratch memory holds what all threads share, and then each one's own. */
typedef struct {
    const cpu_task *task;
    winograd_shape shape;
    int64_t tile_parts;
    int64_t channel_parts;
    int64_t filter_parts;
    int64_t shared_floats; /* The transformed kernel, or the parts of its gradient. */
    int64_t own_floats;
} winograd_job;

static int64_t stack_floats(const cpu_task *task, int64_t rows, int64_t columns) {
    return WINOGRAD_PLANES * winograd_plane(rows, columns, task->cpu->vectors->panel);
}

/* Filters are shared out only if the tiles are too few, since that transforms each tile again. */
static void plan_convolution(winograd_job *job, int64_t threads) {
    const cpu_task *task = job->task;
    const window_attributes *w = &job->shape.window;
    int64_t tiles = tile_count(&job->shape);
    int64_t groups = divide_up(w->filters, WINOGRAD_FILTER_GROUP);
    job->tile_parts = divide_up(tiles, job->shape.tiles_at_once);
    job->filter_parts = min_of(divide_up(threads, job->tile_parts), groups);
    job->tile_parts = min_of(round_up(job->tile_parts, divide_up(threads, job->filter_parts)),
                             divide_up(tiles, STRIP_ROWS));
    job->shared_floats = stack_floats(task, w->channels, w->filters);
    job->own_floats = stack_floats(task, job->shape.tiles_at_once, w->channels) +
                      stack_floats(task, job->shape.tiles_at_once, WINOGRAD_FILTER_GROUP);
}

static void plan_gradient(winograd_job *job, int64_t threads) {
    const cpu_task *task = job->task;
    const window_attributes *w = &job->shape.window;
    job->channel_parts = divide_up(w->channels, GRADIENT_BLOCK);
    job->filter_parts = divide_up(w->filters, GRADIENT_BLOCK);
    int64_t blocks = job->channel_parts * job->filter_parts;
    int64_t rounds = divide_up(tile_count(&job->shape), GRADIENT_TILES);
    int64_t spare = threads == 1 ? 1 : clamp_to(rounds / (4 * threads), 1, GRADIENT_ITEMS_A_THREAD);
    job->tile_parts = min_of(divide_up(threads * spare, blocks), rounds);
    job->tile_parts *= divide_up(rounds, job->tile_parts * MOST_GRADIENT_ROUNDS);
    int64_t lacking = divide_up(threads, blocks * job->tile_parts);
    job->filter_parts =
        min_of(job->filter_parts * lacking, divide_up(w->filters, task->cpu->vectors->panel));
    bool is_staged = job->tile_parts > 1 || task->formula != NULL;
    job->shared_floats = is_staged ? job->tile_parts * type_count(&task->op->outputs[0]) : 0;
    int64_t channels = min_of(w->channels, GRADIENT_BLOCK);
    int64_t filters = min_of(w->filters, GRADIENT_BLOCK);
    job->own_floats = stack_floats(task, GRADIENT_TILES, channels) +
                      stack_floats(task, GRADIENT_TILES, filters) +
                      stack_floats(task, channels, filters);
}

static winograd_job plan_job(const cpu_task *task) {
    const window_attributes *window = &task->op->attributes.window;
    winograd_job job = {task, shape_of(window, task->op->kind), 1, 1, 1};
    int64_t threads = bt_useful_threads(task->cpu, bt_winograd_cost(window));
    if (task->op->kind == OP_CONV_KERNEL_GRAD) {
        plan_gradient(&job, threads);
    } else {
        plan_convolution(&job, threads);
    }
    return job;
}

static int64_t block_count(const winograd_job *job) {
    return job->tile_parts * job->channel_parts * job->filter_parts;
}

static int64_t scratch_bytes(const cpu_task *task) {
    winograd_job job = plan_job(task);
    return (job.shared_floats + scratch_places(task, block_count(&job)) * job.own_floats) *
           (int64_t)sizeof(float);
}

static interval kernel_block(int64_t count, int64_t index) {
    return (interval){index * WINOGRAD_KERNEL_BLOCK,
                      min_of((index + 1) * WINOGRAD_KERNEL_BLOCK, count)};
}

/* Blocks are taken in the order in which the kernel is stored. */
static void transform_kernel(const void *job, int64_t item, const team_member *member) {
    const winograd_job *self = job;
    const window_attributes *stored = &self->task->op->attributes.window;
    int64_t across = divide_up(stored->filters, WINOGRAD_KERNEL_BLOCK);
    interval channels = kernel_block(stored->channels, item / across);
    interval filters = kernel_block(stored->filters, item % across);
    winograd_block block = {.channels = self->shape.flips ? filters : channels,
                            .filters = self->shape.flips ? channels : filters};
    self->task->cpu->vectors->winograd_kernel(&self->shape, block, self->task->inputs[1],
                                              self->task->scratch, member->workspace);
}

static void run_block(const void *job, int64_t item, const team_member *member) {
    const winograd_job *self = job;
    const cpu_task *task = self->task;
    const vector_set *vectors = task->cpu->vectors;
    const window_attributes *w = &self->shape.window;
    int64_t part = item / self->filter_parts / self->channel_parts;
    winograd_block block = {
        part_of(tile_count(&self->shape), 1, self->tile_parts, part),
        part_of(w->channels, vectors->panel, self->channel_parts,
                item / self->filter_parts % self->channel_parts),
        part_of(w->filters, vectors->panel, self->filter_parts, item % self->filter_parts)};
    float *shared = task->scratch;
    float *own = shared + self->shared_floats +
                 scratch_place(task, block_count(self), item, member) * self->own_floats;
    if (task->op->kind != OP_CONV_KERNEL_GRAD) {
        vectors->winograd_convolve(&self->shape, block, task, shared, own);
    } else if (self->shared_floats > 0) {
        float *partial = shared + part * type_count(&task->op->outputs[0]);
        vectors->winograd_gradient(&self->shape, block, task, partial, own);
    } else {
        vectors->winograd_gradient(&self->shape, block, task, task->outputs[0], own);
    }
}

static void convolve(const cpu_task *task) {
    const winograd_job job = plan_job(task);
    const window_attributes *w = &job.shape.window;
    bool is_gradient = task->op->kind == OP_CONV_KERNEL_GRAD;
    if (!is_gradient) {
        int64_t blocks = divide_up(w->channels, WINOGRAD_KERNEL_BLOCK) *
                         divide_up(w->filters, WINOGRAD_KERNEL_BLOCK);
        bt_team_run(task->cpu->team, blocks, transform_kernel, &job);
    }
    bt_team_run(task->cpu->team, block_count(&job), run_block, &job);
    if (is_gradient && job.shared_floats > 0) {
        bt_join_parts(task, task->scratch, job.tile_parts);
    }
}

static double saving(const operation *op) {
    return 1 - 2 * bt_winograd_cost(&op->attributes.window) / bt_operation_flops(op);
}

const cpu_kernel bt_winograd_convolution = {"Winograd",
                                            convolve,
                                            .scratch_bytes = scratch_bytes,
                                            .saving = saving,
                                            .takes_epilogue = true,
                                            .feeds_updates = true};
