/* Lowers the ops that work along an axis: folds, scans, sorting, taking and scattering. */
#include "backends/gpu/lowering.h"

#define SIGN_BIT 0x80000000U

/* Scans */

static int64_t line_elements(line_sizes lines) {
    return lines.outer * lines.length * lines.inner;
}

/* The tensor that has an element for each block of a line. */
static line_sizes blocks_of(line_sizes lines) {
    lines.length = divide_up(lines.length, SCAN_BLOCK);
    return lines;
}

typedef struct {
    uint mode;
    bool reverse;
    line_sizes lines;
    buffer_span x;
    buffer_span result;
} scan_pass;

static berth_status emit_scan(lowering *self, scan_pass pass, gpu_binding carries) {
    static const struct {
        uint function;
        uint identity;
    } integers[] = {[COMBINE_SUM] = {SCAN_INT_SUM, 0},
                    [COMBINE_PRODUCT] = {SCAN_INT_PRODUCT, 1},
                    [COMBINE_MAX] = {SCAN_INT_MAX, SIGN_BIT}},
      floats[] = {[COMBINE_SUM] = {SCAN_FLOAT_SUM, 0},
                  [COMBINE_PRODUCT] = {SCAN_FLOAT_PRODUCT, 0x3F800000 /* 1.0 */}};
    bool holds_floats = self->op->inputs[0].dtype == BERTH_FLOAT32;
    combiner function = self->op->attributes.scan.function;
    line_sizes blocks = blocks_of(pass.lines);
    scan_parameters parameters = {
        .count = (uint)line_elements(blocks),
        .blocks = bt_gpu_divisor(blocks.length),
        .inner = bt_gpu_divisor(blocks.inner),
        .cells = (uint)pass.lines.length,
        .mode = pass.mode,
        .reverse = pass.reverse,
        .function = (holds_floats ? floats : integers)[function].function,
        .identity = (holds_floats ? floats : integers)[function].identity,
    };
    launch request = {{.kernel = KERNEL_SCAN},
                      PARAMETERS(parameters),
                      .bindings = {READS(pass.x), carries, WRITES(pass.result)}};
    return bt_gpu_emit_items(self, parameters.count, request);
}

/* A line of several blocks is first reduced to their totals. A fold goes on with those, and a scan
 * scans them for its carries. So rounding errors grow only with the logarithm of the length. */
static berth_status scan_lines(lowering *self, scan_pass pass) {
    line_sizes blocks = blocks_of(pass.lines);
    if (blocks.length == 1) {
        return emit_scan(self, pass, UNUSED);
    }
    buffer_span totals = bt_gpu_scratch(self, line_elements(blocks));
    TRY(emit_scan(self, (scan_pass){SCAN_TOTALS, pass.reverse, pass.lines, pass.x, totals},
                  UNUSED));
    if (pass.mode == SCAN_TOTALS) {
        return scan_lines(self, (scan_pass){SCAN_TOTALS, false, blocks, totals, pass.result});
    }
    buffer_span carries = bt_gpu_scratch(self, line_elements(blocks));
    TRY(scan_lines(self, (scan_pass){SCAN_EXCLUSIVE, false, blocks, totals, carries}));
    return emit_scan(self, pass, READS(carries));
}

berth_status bt_gpu_scan(lowering *self) {
    const scan_attributes *scan = &self->op->attributes.scan;
    uint running = scan->exclusive ? SCAN_EXCLUSIVE : SCAN_INCLUSIVE;
    return scan_lines(self, (scan_pass){self->op->kind == OP_FOLD ? SCAN_TOTALS : running,
                                        scan->reverse, type_lines(&self->op->inputs[0]),
                                        self->inputs[0], self->outputs[0]});
}

/* Sorting */

/* A pass merges as many runs as it can with about this many comparisons in all, so that a small
 * sort takes few dispatches. A large one merges few at a time, which is less work. */
enum { PASS_COMPARISONS = 1 << 24, FEWEST_WAYS = 4, MOST_THREAD_COMPARISONS = MAX_TRIPS / 4 };

typedef struct {
    buffer_span keys;
    buffer_span places;
} sorted_lines;

/* Sets a pass for lines of sorted runs, of which only the first `wanted` entries matter. */
static void plan_merge(sort_parameters *pass, line_sizes lines, int64_t run, int64_t wanted) {
    int64_t comparisons = min_of(PASS_COMPARISONS / line_elements(lines), MOST_THREAD_COMPARISONS);
    int64_t ways = max_of(comparisons / (1 + ceil_log2(run)), FEWEST_WAYS);
    ways = min_of(ways, divide_up(lines.length, run));
    int64_t merged = run * ways;
    int64_t kept = min_of(merged, wanted);
    pass->count = (uint)line_elements(lines);
    pass->held = bt_gpu_divisor(lines.length);
    pass->inner = bt_gpu_divisor(lines.inner);
    pass->run = (uint)run;
    pass->ways = (uint)ways;
    pass->kept = (uint)kept;
    pass->result_held = (uint)(lines.length / merged * kept + min_of(lines.length % merged, kept));
}

/* Sorts an input by the keys that `pass` describes, and keeps the `wanted` first of each line.
 * Their places go to `result->places` if that has bytes. All else is in scratch memory. */
static berth_status sort_lines(lowering *self, int input, line_sizes lines, int64_t wanted,
                               sort_parameters pass, sorted_lines *result) {
    sorted_lines from = {self->inputs[input], UNUSED.span};
    sorted_lines to = {0};
    pass.is_first = true;
    for (int64_t run = 1;; run = pass.kept) {
        plan_merge(&pass, lines, run, wanted);
        bool is_last = run * pass.ways >= lines.length;
        lines.length = pass.result_held;
        /* Lines never grow, so two places can take turns. */
        if (to.keys.bytes == 0) {
            to.keys = bt_gpu_scratch(self, line_elements(lines));
        }
        if (is_last && result->places.bytes > 0) {
            to.places = result->places;
        } else if (to.places.bytes == 0) {
            to.places = bt_gpu_scratch(self, line_elements(lines));
        }
        launch request = {
            {.kernel = KERNEL_SORT},
            PARAMETERS(pass),
            .bindings = {READS(from.keys), READS(from.places), WRITES(to.keys), WRITES(to.places)}};
        TRY(bt_gpu_emit_items(self, pass.count, request));
        if (is_last) {
            *result = to;
            return BERTH_OK;
        }
        sorted_lines spare = pass.is_first ? (sorted_lines){0} : from;
        from = to;
        to = spare;
        pass.is_first = false;
    }
}

berth_status bt_gpu_argsort(lowering *self) {
    const operation *op = self->op;
    sort_parameters keys = {.holds_floats = op->inputs[0].dtype == BERTH_FLOAT32,
                            .flip = op->attributes.sort.descending ? ~SIGN_BIT : SIGN_BIT};
    return sort_lines(self, 0, type_lines(&op->inputs[0]), type_lines(&op->outputs[0]).length, keys,
                      &(sorted_lines){.places = self->outputs[0]});
}

/* Taking and scattering */

static index_strides strides_of(line_sizes indices) {
    return (index_strides){.outer = indices.outer > 1 ? (uint)(indices.length * indices.inner) : 0,
                           .place = (uint)indices.inner,
                           .inner = indices.inner > 1};
}

berth_status bt_gpu_take(lowering *self) {
    line_sizes taken = type_lines(&self->op->outputs[0]);
    take_parameters parameters = {.count = (uint)line_elements(taken),
                                  .listed = bt_gpu_divisor(taken.length),
                                  .inner = bt_gpu_divisor(taken.inner),
                                  .cells = (uint)type_lines(&self->op->inputs[0]).length,
                                  .indices = strides_of(type_lines(&self->op->inputs[1]))};
    launch request = {
        {.kernel = KERNEL_TAKE},
        PARAMETERS(parameters),
        .bindings = {READS(self->inputs[0]), READS(self->inputs[1]), WRITES(self->outputs[0])}};
    return bt_gpu_emit_items(self, parameters.count, request);
}

/* A thread adds a run of this many updates unaided. With blocks of the square root of their number,
 * it can add the second many. */
enum { UNAIDED_UPDATES = MAX_TRIPS / 2, MOST_UPDATES = MAX_TRIPS * MAX_TRIPS / 8 };

/* Where the updates of a scatter go, and how. */
typedef struct {
    line_sizes updates;
    line_sizes indices;
    int64_t cells;
    bool wraps; /* Whether a negative index counts from the end. */
    bool replaces;
    float scale;
} scattering;

static berth_status emit_scatter(lowering *self, const scattering *job, uint mode,
                                 sorted_lines sorted, gpu_binding block_sums, buffer_span result) {
    int shift = ceil_log2(job->updates.length) / 2;
    line_sizes threads = job->updates;
    threads.length >>= mode == SCATTER_SUMS_BLOCKS ? shift : 0;
    scatter_parameters parameters = {
        .count = (uint)line_elements(threads),
        .threads = bt_gpu_divisor(threads.length),
        .inner = bt_gpu_divisor(threads.inner),
        .listed = (uint)job->updates.length,
        .cells = (uint)job->cells,
        .indices = strides_of(job->indices),
        .block_shift = (uint)shift,
        .mode = mode,
        .holds_floats = self->op->inputs[SCATTER_UPDATES].dtype == BERTH_FLOAT32,
        .scale = job->scale,
    };
    launch request = {{.kernel = KERNEL_SCATTER},
                      PARAMETERS(parameters),
                      .bindings = {READS(self->inputs[SCATTER_UPDATES]), READS(sorted.keys),
                                   READS(sorted.places), block_sums, WRITES(result)}};
    return bt_gpu_emit_items(self, parameters.count, request);
}

/* Sorting brings equal indices together, so that one thread can add their updates in order. */
static berth_status scatter_lines(lowering *self, const scattering *job) {
    int64_t listed = job->updates.length;
    if (!job->replaces && listed > MOST_UPDATES) {
        return FAIL(self->error, BERTH_ERROR_UNSUPPORTED,
                    "it adds more than %d updates along an axis; pin its layer to the CPU",
                    MOST_UPDATES);
    }
    bt_text_append(self->choice.name, sizeof self->choice.name, "sorted scatter");
    buffer_span result = self->outputs[0];
    copy_layout all = {BERTH_SHAPE(output_count(self)), {0, {1}}, {0, {1}}};
    TRY(self->op->input_count > SCATTER_BASE
            ? bt_gpu_copy_box(self, all, self->inputs[SCATTER_BASE], result)
            : bt_gpu_fill_output(self, 0));
    sorted_lines sorted = {0};
    TRY(sort_lines(self, SCATTER_INDICES, job->indices, listed,
                   (sort_parameters){.wrap = job->wraps ? (uint)job->cells : 0}, &sorted));
    if (job->replaces || listed <= UNAIDED_UPDATES) {
        return emit_scatter(self, job, job->replaces ? SCATTER_REPLACES : SCATTER_ADDS, sorted,
                            UNUSED, result);
    }
    buffer_span sums = bt_gpu_scratch(self, line_elements(job->updates) >> ceil_log2(listed) / 2);
    TRY(emit_scatter(self, job, SCATTER_SUMS_BLOCKS, sorted, UNUSED, sums));
    return emit_scatter(self, job, SCATTER_ADDS_BLOCKS, sorted, READS(sums), result);
}

berth_status bt_gpu_scatter(lowering *self) {
    const operation *op = self->op;
    return scatter_lines(self, &(scattering){.updates = type_lines(&op->inputs[SCATTER_UPDATES]),
                                             .indices = type_lines(&op->inputs[SCATTER_INDICES]),
                                             .cells = type_lines(&op->outputs[0]).length,
                                             .wraps = true,
                                             .replaces = op->attributes.scatter.replaces,
                                             .scale = 1});
}

berth_status bt_gpu_gather_grad(lowering *self) {
    const operation *op = self->op;
    int64_t listed = type_count(&op->inputs[SCATTER_INDICES]);
    int64_t width = type_count(&op->inputs[SCATTER_UPDATES]) / listed;
    return scatter_lines(self, &(scattering){.updates = {1, listed, width},
                                             .indices = {1, listed, 1},
                                             .cells = op->attributes.gather_grad.rows,
                                             .scale = op->attributes.gather_grad.scale});
}
