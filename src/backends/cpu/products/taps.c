/* A convolution as a matrix product for each tap, over the pixels at which that tap is inside the
 * image. It suits small maps, where most of a window is padding: on one of 2 x 2, a 3 x 3 window
 * does 4/9 of the work. */
#include <string.h>

#include "backends/cpu/products/products.h"

/* A block's results stay in the second cache from one tap to the next, unless that would leave
 * it rows too short to be fetched well. */
enum { BLOCK_ELEMENTS = 64 << 10, NARROW_BLOCK = 256 };

/* The inputs and the outputs that a tap joins, as matrices of pixels by channels with no data. */
typedef struct {
    matrix inputs;
    matrix outputs;
    tap_reach ys;
    int64_t pixels; /* In one image. */
} tap_view;

static tap_view view_of(const window_attributes *w, int64_t tap, int64_t group) {
    int64_t tap_y = tap / w->x.size;
    int64_t tap_x = tap % w->x.size;
    tap_reach ys = bt_tap_reach(&w->y, tap_y);
    tap_reach xs = bt_tap_reach(&w->x, tap_x);
    int64_t in_row = w->x.input * w->channels;
    int64_t out_row = w->x.output * w->filters;
    return (tap_view){
        {NULL,
         ys.first_input * in_row + xs.first_input * w->channels + group * w->channels / w->groups,
         {{w->x.stride * w->channels, w->y.stride * in_row, w->y.input * in_row},
          {xs.count, ys.count}},
         plain_axis(1)},
        {NULL,
         ys.first_output * out_row + xs.first_output * w->filters + group * w->filters / w->groups,
         {{w->filters, out_row, w->y.output * out_row}, {xs.count, ys.count}},
         plain_axis(1)},
        ys,
        ys.count * xs.count};
}

static matrix with_data(matrix view, void *data) {
    view.data = data;
    return view;
}

static matrix tap_weights(const window_attributes *w, int64_t tap, int64_t group, void *data) {
    return (matrix){data, (tap * w->channels + group) * w->filters / w->groups,
                    plain_axis(w->filters), plain_axis(1)};
}

static product describe_gradient(const cpu_task *task, int64_t index) {
    const window_attributes *w = &task->op->attributes.window;
    tap_view view = view_of(w, index / w->groups, index % w->groups);
    if (view.pixels == 0) {
        view.inputs = view.outputs = tap_weights(w, 0, 0, NULL);
    }
    return (product){transposed(with_data(view.inputs, task->inputs[0])),
                     with_data(view.outputs, task->inputs[1]),
                     tap_weights(w, index / w->groups, index % w->groups, NULL),
                     {w->channels / w->groups, w->filters / w->groups, w->images * view.pixels}};
}

static product_list gradient_list(const cpu_task *task) {
    const window_attributes *w = &task->op->attributes.window;
    return (product_list){
        describe_gradient,
        w->y.size * w->x.size * w->groups,
        {w->channels / w->groups, w->filters / w->groups, w->images * w->y.output * w->x.output}};
}

/* The other two passes add up the taps in a block of the result: some lines of its images, counted
 * through the batch, by some columns. */
typedef struct {
    const cpu_task *task;
    int64_t columns;
    int64_t line_parts;
    int64_t column_parts;
} tap_sum;

/* The pixels of a tap that come before a line of the result. */
static int64_t pixels_before(const operation *op, const tap_view *view, int64_t line) {
    bool forward = op->kind == OP_CONV;
    int64_t height = op->outputs[0].shape.dims[1];
    int64_t past = line % height - (forward ? view->ys.first_output : view->ys.first_input);
    int64_t lines = divide_up(max_of(past, 0), forward ? 1 : op->attributes.window.y.stride);
    return line / height * view->pixels +
           min_of(lines, view->ys.count) * view->outputs.rows.counts[0];
}

static void clear_block(const tap_sum *self, interval rows, interval columns) {
    const float *bias = self->task->inputs[PRODUCT_BIAS];
    size_t bytes = (size_t)length_of(columns) * sizeof(float);
    for (int64_t row = rows.begin; row < rows.end; row++) {
        float *to = (float *)self->task->outputs[0] + row * self->columns + columns.begin;
        if (bias != NULL) {
            memcpy(to, bias + columns.begin, bytes);
        } else {
            memset(to, 0, bytes);
        }
    }
}

/* `columns` are counted within the group. */
static void add_group(const cpu_task *task, int64_t group, interval lines, interval columns,
                      void *workspace) {
    const window_attributes *w = &task->op->attributes.window;
    bool forward = task->op->kind == OP_CONV;
    int64_t channels = w->channels / w->groups;
    int64_t filters = w->filters / w->groups;
    for (int64_t tap = 0; tap < w->y.size * w->x.size; tap++) {
        tap_view view = view_of(w, tap, group);
        matrix weights = tap_weights(w, tap, group, task->inputs[1]);
        product term = {
            with_data(forward ? view.inputs : view.outputs, task->inputs[0]),
            forward ? weights : transposed(weights),
            with_data(forward ? view.outputs : view.inputs, task->outputs[0]),
            {w->images * view.pixels, forward ? filters : channels, forward ? channels : filters},
            .accumulates = true};
        product_block block = {{pixels_before(task->op, &view, lines.begin),
                                pixels_before(task->op, &view, lines.end)},
                               columns,
                               {0, term.size.k}};
        task->cpu->vectors->multiply(&term, block, workspace);
    }
}

static void add_taps(const void *job, int64_t item, const team_member *member) {
    const tap_sum *self = job;
    const cpu_task *task = self->task;
    const int64_t *dims = task->op->outputs[0].shape.dims;
    interval lines = part_of(dims[0] * dims[1], 1, self->line_parts, item % self->line_parts);
    interval columns = part_of(self->columns, task->cpu->vectors->panel, self->column_parts,
                               item / self->line_parts);
    interval rows = {lines.begin * dims[2], lines.end * dims[2]};
    clear_block(self, rows, columns);
    int64_t width = self->columns / task->op->attributes.window.groups;
    for (int64_t first = columns.begin / width * width; first < columns.end; first += width) {
        interval own = {max_of(columns.begin - first, 0), min_of(columns.end - first, width)};
        add_group(task, first / width, lines, own, member->workspace);
    }
    for (int64_t row = rows.begin; task->formula != NULL && row < rows.end; row++) {
        int64_t first = row * self->columns + columns.begin;
        bt_run_epilogue(task, (float *)task->outputs[0] + first, first, length_of(columns));
    }
}

/* Each cut halves the longer side of a block, which packs and fetches the least. */
static tap_sum plan_sum(const cpu_task *task) {
    const tensor_type *result = &task->op->outputs[0];
    int64_t lines = result->shape.dims[0] * result->shape.dims[1];
    int64_t panels = divide_up(type_columns(result), task->cpu->vectors->panel);
    int64_t threads = bt_useful_threads(task->cpu, bt_operation_flops(task->op) / 2);
    int64_t wanted = round_up(divide_up(type_count(result), BLOCK_ELEMENTS), threads);
    tap_sum sum = {task, type_columns(result), 1, 1};
    while (sum.line_parts * sum.column_parts < wanted) {
        bool is_tall = type_rows(result) / sum.line_parts > 2 * sum.columns / sum.column_parts;
        if (sum.line_parts < lines && (is_tall || sum.column_parts == panels)) {
            sum.line_parts = min_of(2 * sum.line_parts, lines);
        } else if (sum.column_parts < panels && (sum.line_parts * sum.column_parts < threads ||
                                                 sum.columns / sum.column_parts > NARROW_BLOCK)) {
            sum.column_parts = min_of(2 * sum.column_parts, panels);
        } else {
            break;
        }
    }
    return sum;
}

static int64_t scratch_bytes(const cpu_task *task) {
    product_list list = gradient_list(task);
    return task->op->kind == OP_CONV_KERNEL_GRAD ? bt_staging_bytes(task, &list) : 0;
}

static void convolve(const cpu_task *task) {
    if (task->op->kind == OP_CONV_KERNEL_GRAD) {
        product_list list = gradient_list(task);
        bt_share_products(task, &list, task->scratch);
    } else {
        tap_sum sum = plan_sum(task);
        bt_team_run(task->cpu->team, sum.line_parts * sum.column_parts, add_taps, &sum);
    }
}

static double saving(const operation *op) {
    return 1 - bt_window_inside_share(&op->attributes.window);
}

const cpu_kernel bt_tap_convolution = {"product for each tap",         convolve,
                                       .scratch_bytes = scratch_bytes, .saving = saving,
                                       .takes_epilogue = true,         .feeds_updates = true};
