/* The three passes of a convolution, by oneDNN.
 *
 * The work is cut into pieces, and each is one call on one thread of the team. Images stay NHWC.
 * Keras's layout for the kernel would select oneDNN's slow im2col path, so oneDNN chooses its own,
 * and the kernel or its gradient is reordered through scratch memory.
 */
#include <stdlib.h>
#include <string.h>

#include "backends/cpu/products/onednn.h"
#include "backends/cpu/products/onednn_shim.h"
#include "backends/cpu/products/products.h"

enum { MAX_ARGUMENTS = 5 };

typedef struct {
    dnnl_primitive_t primitive;
    dnnl_exec_arg_t arguments[MAX_ARGUMENTS];
    int argument_count;
} call;

typedef struct {
    onednn_conv_layouts layouts;
    dnnl_primitive_desc_t forward_hint;
    dnnl_primitive_desc_t description;
} described_shape;

typedef struct {
    conv_piece cut;
    const described_shape *shape; /* Its own, or that of an earlier piece which is like it. */
    described_shape own;
    dnnl_stream_t stream;
    call convolution;
    call reorder; /* In the first piece, and for a kernel's gradient the first of each share. */
    dnnl_status_t status;
} piece;

/* Scratch memory holds the kernel in oneDNN's layout, or for each share the sum of its gradients
 * and the latest of them; then the threads' scratchpads; and then each share's sum in Keras's
 * layout. */
typedef struct {
    dnnl_engine_t engine;
    dnnl_primitive_attr_t attributes;
    onednn_layout open_weights;
    onednn_layout keras_weights;
    dnnl_primitive_desc_t reorder;
    int64_t weight_bytes;
    int64_t scratchpad_bytes;
    int64_t share_count;
    int64_t piece_count;
    piece pieces[];
} conv_state;

#define CHECK(call) TRY(bt_onednn_check(call, "prepare a convolution", error))

static bool is_kernel_grad(const cpu_task *task) {
    return task->op->kind == OP_CONV_KERNEL_GRAD;
}

static onednn_layout query(const_dnnl_primitive_desc_t description, dnnl_query_t what) {
    return dnnl_primitive_desc_query_md(description, what, 0);
}

static onednn_layout chosen_weights(const cpu_task *task) {
    const conv_state *self = task->state;
    return query(self->pieces[0].own.description,
                 is_kernel_grad(task) ? dnnl_query_diff_weights_md : dnnl_query_weights_md);
}

static int64_t padded_bytes(onednn_layout layout) {
    return round_up((int64_t)dnnl_memory_desc_get_size(layout), TENSOR_ALIGNMENT);
}

/* Later pieces must take the weights as the first chose them. */
static berth_status describe_piece(const cpu_task *task, int64_t index, bt_error *error) {
    conv_state *self = task->state;
    piece *next = &self->pieces[index];
    next->cut = bt_conv_piece(task->op, self->piece_count, index);
    const window_attributes w = next->cut.window;
    for (int64_t i = index; i-- > 0;) {
        if (memcmp(&self->pieces[i].cut.window, &w, sizeof w) == 0) {
            next->shape = self->pieces[i].shape;
            return BERTH_OK;
        }
    }
    described_shape *made = &next->own;
    next->shape = made;
    dnnl_dims_t source = {w.images, w.channels, w.y.input, w.x.input};
    dnnl_dims_t destination = {w.images, w.filters, w.y.output, w.x.output};
    dnnl_dims_t bias = {w.filters};
    CHECK(bt_onednn_layout_create(&made->layouts.source, 4, source, dnnl_nhwc));
    CHECK(bt_onednn_layout_create(&made->layouts.destination, 4, destination, dnnl_nhwc));
    if (task->op->input_count > PRODUCT_BIAS) {
        CHECK(bt_onednn_layout_create(&made->layouts.bias, 1, bias, dnnl_x));
    }
    made->layouts.weights = self->open_weights;
    if (task->op->kind != OP_CONV) {
        CHECK(bt_onednn_describe_conv(&made->forward_hint, self->engine, OP_CONV, &w,
                                      &made->layouts, NULL, self->attributes));
    }
    made->layouts.weights = index == 0 ? self->open_weights : chosen_weights(task);
    CHECK(bt_onednn_describe_conv(&made->description, self->engine, task->op->kind, &w,
                                  &made->layouts, made->forward_hint, self->attributes));
    self->scratchpad_bytes = max_of(
        self->scratchpad_bytes, padded_bytes(query(made->description, dnnl_query_scratchpad_md)));
    return BERTH_OK;
}

static berth_status describe_calls(const cpu_task *task, bt_error *error) {
    conv_state *self = task->state;
    const window_attributes *w = &task->op->attributes.window;
    dnnl_dims_t plain = {w->filters, w->channels, w->y.size, w->x.size};
    dnnl_dims_t grouped = {w->groups, w->filters / w->groups, w->channels / w->groups, w->y.size,
                           w->x.size};
    const dnnl_dim_t *weights = w->groups > 1 ? grouped : plain;
    int rank = w->groups > 1 ? 5 : 4;
    CHECK(bt_onednn_layout_create(&self->open_weights, rank, weights, dnnl_format_tag_any));
    CHECK(bt_onednn_layout_create(&self->keras_weights, rank, weights,
                                  w->groups > 1 ? dnnl_hwigo : dnnl_hwio));
    CHECK(dnnl_engine_create(&self->engine, dnnl_cpu, 0));
    CHECK(dnnl_primitive_attr_create(&self->attributes));
    CHECK(dnnl_primitive_attr_set_scratchpad_mode(self->attributes, dnnl_scratchpad_mode_user));
    /* The default is the process's, and may allow bfloat16. sgemm has no such mode. */
    CHECK(dnnl_primitive_attr_set_fpmath_mode(self->attributes, dnnl_fpmath_mode_strict));
    for (int64_t i = 0; i < self->piece_count; i++) {
        TRY(describe_piece(task, i, error));
    }
    onednn_layout chosen = chosen_weights(task);
    bool to_keras = is_kernel_grad(task);
    CHECK(dnnl_reorder_primitive_desc_create(
        &self->reorder, to_keras ? chosen : self->keras_weights, self->engine,
        to_keras ? self->keras_weights : chosen, self->engine, self->attributes));
    self->weight_bytes = padded_bytes(chosen);
    self->scratchpad_bytes = max_of(self->scratchpad_bytes,
                                    padded_bytes(query(self->reorder, dnnl_query_scratchpad_md)));
    return BERTH_OK;
}

static interval pieces_of(const conv_state *self, int64_t share) {
    return part_of(self->piece_count, 1, self->share_count, share);
}

/* Where a share's sum of gradients is. The latest of them follows it, if it has several. */
static int64_t sum_offset(const conv_state *self, int64_t share) {
    return share * (self->piece_count > self->share_count ? 2 : 1) * self->weight_bytes;
}

static int64_t scratchpad_offset(const cpu_task *task, int64_t index) {
    const conv_state *self = task->state;
    return (is_kernel_grad(task) ? sum_offset(self, self->share_count) : self->weight_bytes) +
           index * self->scratchpad_bytes;
}

static int64_t gradient_offset(const cpu_task *task, int64_t index) {
    int64_t shares = ((const conv_state *)task->state)->share_count;
    return scratchpad_offset(task, scratch_places(task, shares)) +
           (is_kernel_grad(task) ? index * type_bytes(&task->op->outputs[0]) : 0);
}

typedef struct {
    int role;
    onednn_layout layout; /* NULL if the call lacks this argument. */
    void *address;
} argument;

static berth_status create_call(const conv_state *self, call *made,
                                const_dnnl_primitive_desc_t description, const argument *arguments,
                                size_t count, bt_error *error) {
    CHECK(dnnl_primitive_create(&made->primitive, description));
    for (size_t i = 0; i < count; i++) {
        if (arguments[i].layout != NULL) {
            dnnl_exec_arg_t *added = &made->arguments[made->argument_count];
            added->arg = arguments[i].role;
            CHECK(dnnl_memory_create(&added->memory, arguments[i].layout, self->engine,
                                     arguments[i].address));
            made->argument_count++;
        }
    }
    return BERTH_OK;
}

static berth_status create_piece(const cpu_task *task, int64_t share, int64_t index,
                                 bt_error *error) {
    conv_state *self = task->state;
    bool input_grad = task->op->kind == OP_CONV_INPUT_GRAD;
    bool kernel_grad = is_kernel_grad(task);
    piece *made = &self->pieces[index];
    const described_shape *sized = made->shape;
    float *source = input_grad ? task->outputs[0] : task->inputs[0];
    float *destination = kernel_grad ? task->inputs[1] : task->inputs[0];
    destination = task->op->kind == OP_CONV ? task->outputs[0] : destination;
    char *scratch = task->scratch;
    bool is_first = index == (kernel_grad ? pieces_of(self, share).begin : 0);
    char *weights = kernel_grad
                        ? scratch + sum_offset(self, share) + (is_first ? 0 : self->weight_bytes)
                        : scratch;
    char *scratchpad = scratch + scratchpad_offset(task, 0);
    const argument convolution[] = {
        {input_grad ? DNNL_ARG_DIFF_SRC : DNNL_ARG_SRC, sized->layouts.source,
         source + made->cut.first_input},
        {input_grad || kernel_grad ? DNNL_ARG_DIFF_DST : DNNL_ARG_DST, sized->layouts.destination,
         destination + made->cut.first_output},
        {kernel_grad ? DNNL_ARG_DIFF_WEIGHTS : DNNL_ARG_WEIGHTS, chosen_weights(task), weights},
        {DNNL_ARG_BIAS, sized->layouts.bias, task->inputs[PRODUCT_BIAS]},
        {DNNL_ARG_SCRATCHPAD, query(sized->description, dnnl_query_scratchpad_md), scratchpad},
    };
    const argument reorder[] = {
        {kernel_grad ? DNNL_ARG_TO : DNNL_ARG_FROM, self->keras_weights,
         kernel_grad ? scratch + gradient_offset(task, share) : task->inputs[1]},
        {kernel_grad ? DNNL_ARG_FROM : DNNL_ARG_TO, chosen_weights(task), weights},
        {DNNL_ARG_SCRATCHPAD, query(self->reorder, dnnl_query_scratchpad_md), scratchpad},
    };
    CHECK(dnnl_stream_create(&made->stream, self->engine, dnnl_stream_default_flags));
    TRY(create_call(self, &made->convolution, sized->description, convolution,
                    COUNT_OF(convolution), error));
    return is_first
               ? create_call(self, &made->reorder, self->reorder, reorder, COUNT_OF(reorder), error)
               : BERTH_OK;
}

static berth_status prepare_conv(cpu_task *task, kernel_choice *choice, bt_error *error) {
    conv_cut cut = bt_conv_cut(task);
    conv_state *self = calloc(1, sizeof *self + (size_t)cut.pieces * sizeof(piece));
    task->state = self;
    if (self == NULL) {
        return FAIL_MEMORY(error);
    }
    self->piece_count = cut.pieces;
    self->share_count = cut.shares;
    TRY(bt_expect_headroom(LIBRARY_HEADROOM, "oneDNN", error));
    TRY(describe_calls(task, error));
    bt_text_append(choice->name, sizeof choice->name, " %s",
                   bt_onednn_implementation(self->pieces[0].own.description));
    choice->scratch_bytes = gradient_offset(task, cut.shares);
    for (int64_t share = 0; task->scratch != NULL && share < cut.shares; share++) {
        TRY(share > 0 && cut.pieces > cut.shares
                ? bt_expect_headroom(LIBRARY_HEADROOM, "oneDNN", error)
                : BERTH_OK);
        for (int64_t i = pieces_of(self, share).begin; i < pieces_of(self, share).end; i++) {
            TRY(create_piece(task, share, i, error));
        }
    }
    return BERTH_OK;
}

/* A call's last argument is its scratchpad. */
static dnnl_status_t execute(const cpu_task *task, const piece *owner, const call *next,
                             int64_t place) {
    dnnl_status_t status =
        dnnl_memory_set_data_handle(next->arguments[next->argument_count - 1].memory,
                                    (char *)task->scratch + scratchpad_offset(task, place));
    if (status == dnnl_success) {
        status = dnnl_primitive_execute(next->primitive, owner->stream, next->argument_count,
                                        next->arguments);
    }
    return status != dnnl_success ? status : dnnl_stream_wait(owner->stream);
}

VECTORIZED(add_gradient, (float *restrict sum, const float *restrict term, int64_t count),
           (sum, term, count)) {
    for (int64_t i = 0; i < count; i++) {
        sum[i] += term[i];
    }
}

/* The share's first piece gets its status. */
static void run_gradient_share(const void *job, int64_t share, const team_member *member) {
    const cpu_task *task = job;
    conv_state *self = task->state;
    interval all = pieces_of(self, share);
    piece *first = &self->pieces[all.begin];
    int64_t place = scratch_place(task, self->share_count, share, member);
    float *sum = (void *)((char *)task->scratch + sum_offset(self, share));
    const float *latest = sum + self->weight_bytes / (int64_t)sizeof(float);
    int64_t count = (int64_t)(dnnl_memory_desc_get_size(chosen_weights(task)) / sizeof(float));
    dnnl_status_t status = execute(task, first, &first->convolution, place);
    for (int64_t i = all.begin + 1; i < all.end && status == dnnl_success; i++) {
        status = execute(task, &self->pieces[i], &self->pieces[i].convolution, place);
        add_gradient(sum, latest, count);
    }
    first->status = status != dnnl_success ? status : execute(task, first, &first->reorder, place);
}

static void run_piece(const void *job, int64_t item, const team_member *member) {
    const cpu_task *task = job;
    conv_state *self = task->state;
    piece *next = &self->pieces[item];
    int64_t place = scratch_place(task, self->piece_count, item, member);
    next->status = execute(task, next, &next->convolution, place);
    const window_attributes *w = &next->cut.window;
    bool forward = task->op->kind == OP_CONV;
    int64_t begin = forward ? next->cut.first_output : next->cut.first_input;
    int64_t end = begin + w->images * (forward ? w->y.output * w->x.output * w->filters
                                               : w->y.input * w->x.input * w->channels);
    for (int64_t first = begin; first < end; first += EPILOGUE_ELEMENTS) {
        bt_run_epilogue(task, (float *)task->outputs[0] + first, first,
                        min_of(EPILOGUE_ELEMENTS, end - first));
    }
}

static berth_status run_conv(const cpu_task *task, bt_error *error) {
    const conv_state *self = task->state;
    if (!is_kernel_grad(task)) {
        TRY(bt_onednn_check(execute(task, self->pieces, &self->pieces->reorder, 0),
                            "reorder a kernel", error));
    }
    bt_team_run(task->cpu->team, self->share_count,
                is_kernel_grad(task) ? run_gradient_share : run_piece, task);
    for (int64_t i = 0; i < self->piece_count; i++) {
        TRY(bt_onednn_check(self->pieces[i].status, "run a convolution", error));
    }
    if (is_kernel_grad(task)) {
        bt_join_parts(task, (void *)((char *)task->scratch + gradient_offset(task, 0)),
                      self->share_count);
    }
    return BERTH_OK;
}

static void release_call(const call *made) {
    for (int i = 0; i < made->argument_count; i++) {
        dnnl_memory_destroy(made->arguments[i].memory);
    }
    dnnl_primitive_destroy(made->primitive);
}

/* oneDNN's destroy functions accept NULL. */
static void release_conv(void *state) {
    conv_state *self = state;
    for (int64_t i = 0; i < self->piece_count; i++) {
        release_call(&self->pieces[i].convolution);
        release_call(&self->pieces[i].reorder);
        dnnl_stream_destroy(self->pieces[i].stream);
        dnnl_primitive_desc_destroy(self->pieces[i].own.description);
        dnnl_primitive_desc_destroy(self->pieces[i].own.forward_hint);
        bt_onednn_layout_destroy(self->pieces[i].own.layouts.source);
        bt_onednn_layout_destroy(self->pieces[i].own.layouts.bias);
        bt_onednn_layout_destroy(self->pieces[i].own.layouts.destination);
    }
    dnnl_primitive_desc_destroy(self->reorder);
    bt_onednn_layout_destroy(self->open_weights);
    bt_onednn_layout_destroy(self->keras_weights);
    dnnl_primitive_attr_destroy(self->attributes);
    dnnl_engine_destroy(self->engine);
    free(self);
}

const cpu_kernel bt_onednn_convolution = {"oneDNN",
                                          .run = run_conv,
                                          .prepare = prepare_conv,
                                          .release = release_conv,
                                          .takes_epilogue = true,
                                          .feeds_updates = true};
