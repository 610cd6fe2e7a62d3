/* The three passes of a convolution, by oneDNN.
 *
 * Images stay NHWC. Keras's layout for the kernel would select oneDNN's slow im2col path, so
 * oneDNN chooses its own, and the kernel or its gradient is reordered through scratch memory.
 */
#include <stdlib.h>

#include "backends/cpu/onednn.h"
#include "backends/cpu/onednn_shim.h"
#include "base/numbers.h"

enum { MAX_ARGUMENTS = 5, SCRATCH_ALIGNMENT = 64 };

typedef struct {
    dnnl_primitive_desc_t description;
    dnnl_primitive_t primitive;
    dnnl_exec_arg_t arguments[MAX_ARGUMENTS];
    int argument_count;
} call;

typedef struct {
    dnnl_engine_t engine;
    dnnl_stream_t stream;
    dnnl_primitive_attr_t attributes;
    onednn_conv_layouts layouts; /* With the weights' layout left open. */
    onednn_layout keras_weights;
    dnnl_primitive_desc_t forward_hint;
    call convolution;
    call reorder;
} conv_state;

#define CHECK(call) TRY(bt_onednn_check(call, "prepare a convolution", error))

static berth_status describe_layouts(conv_state *self, const operation *op, bt_error *error) {
    const window_attributes *w = &op->attributes.window;
    dnnl_dims_t source = {w->images, w->channels, w->y.input, w->x.input};
    dnnl_dims_t plain = {w->filters, w->channels, w->y.size, w->x.size};
    dnnl_dims_t grouped = {w->groups, w->filters / w->groups, w->channels / w->groups, w->y.size,
                           w->x.size};
    const dnnl_dim_t *weights = w->groups > 1 ? grouped : plain;
    int rank = w->groups > 1 ? 5 : 4;
    dnnl_dims_t destination = {w->images, w->filters, w->y.output, w->x.output};
    dnnl_dims_t bias = {w->filters};
    CHECK(bt_onednn_layout_create(&self->layouts.source, 4, source, dnnl_nhwc));
    CHECK(bt_onednn_layout_create(&self->layouts.destination, 4, destination, dnnl_nhwc));
    CHECK(bt_onednn_layout_create(&self->layouts.weights, rank, weights, dnnl_format_tag_any));
    CHECK(bt_onednn_layout_create(&self->keras_weights, rank, weights,
                                  w->groups > 1 ? dnnl_hwigo : dnnl_hwio));
    if (op->input_count > PRODUCT_BIAS) {
        CHECK(bt_onednn_layout_create(&self->layouts.bias, 1, bias, dnnl_x));
    }
    return BERTH_OK;
}

static onednn_layout query(const call *step, dnnl_query_t what) {
    return dnnl_primitive_desc_query_md(step->description, what, 0);
}

static onednn_layout chosen_weights(const conv_state *self, const operation *op) {
    return query(&self->convolution, op->kind == OP_CONV_KERNEL_GRAD ? dnnl_query_diff_weights_md
                                                                     : dnnl_query_weights_md);
}

static berth_status describe_calls(conv_state *self, const operation *op, bt_error *error) {
    const window_attributes *window = &op->attributes.window;
    CHECK(dnnl_engine_create(&self->engine, dnnl_cpu, 0));
    CHECK(dnnl_primitive_attr_create(&self->attributes));
    CHECK(dnnl_primitive_attr_set_scratchpad_mode(self->attributes, dnnl_scratchpad_mode_user));
    if (op->kind != OP_CONV) {
        CHECK(bt_onednn_describe_conv(&self->forward_hint, self->engine, OP_CONV, window,
                                      &self->layouts, NULL, self->attributes));
    }
    CHECK(bt_onednn_describe_conv(&self->convolution.description, self->engine, op->kind, window,
                                  &self->layouts, self->forward_hint, self->attributes));
    onednn_layout chosen = chosen_weights(self, op);
    bool to_keras = op->kind == OP_CONV_KERNEL_GRAD;
    CHECK(dnnl_reorder_primitive_desc_create(
        &self->reorder.description, to_keras ? chosen : self->keras_weights, self->engine,
        to_keras ? self->keras_weights : chosen, self->engine, self->attributes));
    return BERTH_OK;
}

static int64_t padded_bytes(onednn_layout layout) {
    return round_up((int64_t)dnnl_memory_desc_get_size(layout), SCRATCH_ALIGNMENT);
}

typedef struct {
    int role;
    onednn_layout layout; /* NULL if the call lacks this argument. */
    void *address;
} argument;

static berth_status create_call(const conv_state *self, call *step, const argument *arguments,
                                size_t count, bt_error *error) {
    CHECK(dnnl_primitive_create(&step->primitive, step->description));
    for (size_t i = 0; i < count; i++) {
        if (arguments[i].layout != NULL) {
            dnnl_exec_arg_t *added = &step->arguments[step->argument_count];
            added->arg = arguments[i].role;
            CHECK(dnnl_memory_create(&added->memory, arguments[i].layout, self->engine,
                                     arguments[i].address));
            step->argument_count++;
        }
    }
    return BERTH_OK;
}

/* Scratch memory holds the reordered weights, and after them oneDNN's own scratchpad. */
static berth_status create_calls(conv_state *self, const cpu_task *task, bt_error *error) {
    bool input_grad = task->op->kind == OP_CONV_INPUT_GRAD;
    bool kernel_grad = task->op->kind == OP_CONV_KERNEL_GRAD;
    onednn_layout chosen = chosen_weights(self, task->op);
    void *scratchpad = (char *)task->scratch + padded_bytes(chosen);
    argument source = {DNNL_ARG_SRC, self->layouts.source, task->inputs[0]};
    argument destination = {DNNL_ARG_DST, self->layouts.destination, task->outputs[0]};
    if (input_grad) {
        source = (argument){DNNL_ARG_DIFF_SRC, source.layout, task->outputs[0]};
        destination = (argument){DNNL_ARG_DIFF_DST, destination.layout, task->inputs[0]};
    } else if (kernel_grad) {
        destination = (argument){DNNL_ARG_DIFF_DST, destination.layout, task->inputs[1]};
    }
    const argument convolution[] = {
        source,
        destination,
        {kernel_grad ? DNNL_ARG_DIFF_WEIGHTS : DNNL_ARG_WEIGHTS, chosen, task->scratch},
        {DNNL_ARG_BIAS, self->layouts.bias, task->inputs[PRODUCT_BIAS]},
        {DNNL_ARG_SCRATCHPAD, query(&self->convolution, dnnl_query_scratchpad_md), scratchpad},
    };
    const argument reorder[] = {
        {kernel_grad ? DNNL_ARG_TO : DNNL_ARG_FROM, self->keras_weights,
         kernel_grad ? task->outputs[0] : task->inputs[1]},
        {kernel_grad ? DNNL_ARG_FROM : DNNL_ARG_TO, chosen, task->scratch},
        {DNNL_ARG_SCRATCHPAD, query(&self->reorder, dnnl_query_scratchpad_md), scratchpad},
    };
    CHECK(dnnl_stream_create(&self->stream, self->engine, dnnl_stream_default_flags));
    TRY(create_call(self, &self->convolution, convolution, COUNT_OF(convolution), error));
    return create_call(self, &self->reorder, reorder, COUNT_OF(reorder), error);
}

static berth_status prepare_conv(cpu_task *task, short_text *name, int64_t *scratch_bytes,
                                 bt_error *error) {
    conv_state *self = calloc(1, sizeof *self);
    task->state = self;
    if (self == NULL) {
        return FAIL_MEMORY(error);
    }
    TRY(describe_layouts(self, task->op, error));
    TRY(describe_calls(self, task->op, error));
    bt_text_append(name->text, sizeof name->text, " %s",
                   bt_onednn_implementation(self->convolution.description));
    *scratch_bytes = padded_bytes(chosen_weights(self, task->op)) +
                     max_of(padded_bytes(query(&self->convolution, dnnl_query_scratchpad_md)),
                            padded_bytes(query(&self->reorder, dnnl_query_scratchpad_md)));
    return task->scratch == NULL ? BERTH_OK : create_calls(self, task, error);
}

static berth_status execute(const conv_state *self, const call *step, bt_error *error) {
    return bt_onednn_check(dnnl_primitive_execute(step->primitive, self->stream,
                                                  step->argument_count, step->arguments),
                           "run a convolution", error);
}

static berth_status run_conv(const cpu_task *task, bt_error *error) {
    const conv_state *self = task->state;
    bool reorder_last = task->op->kind == OP_CONV_KERNEL_GRAD;
    TRY(execute(self, reorder_last ? &self->convolution : &self->reorder, error));
    TRY(execute(self, reorder_last ? &self->reorder : &self->convolution, error));
    return bt_onednn_check(dnnl_stream_wait(self->stream), "finish a convolution", error);
}

static void release_call(const call *step) {
    for (int i = 0; i < step->argument_count; i++) {
        dnnl_memory_destroy(step->arguments[i].memory);
    }
    dnnl_primitive_destroy(step->primitive);
    dnnl_primitive_desc_destroy(step->description);
}

/* oneDNN's destroy functions accept NULL. */
static void release_conv(void *state) {
    conv_state *self = state;
    release_call(&self->convolution);
    release_call(&self->reorder);
    dnnl_primitive_desc_destroy(self->forward_hint);
    bt_onednn_layout_destroy(self->layouts.source);
    bt_onednn_layout_destroy(self->layouts.weights);
    bt_onednn_layout_destroy(self->layouts.bias);
    bt_onednn_layout_destroy(self->layouts.destination);
    bt_onednn_layout_destroy(self->keras_weights);
    dnnl_primitive_attr_destroy(self->attributes);
    dnnl_stream_destroy(self->stream);
    dnnl_engine_destroy(self->engine);
    free(self);
}

const cpu_kernel bt_onednn_convolution = {
    .name = "oneDNN",
    .prepare = prepare_conv,
    .run = run_conv,
    .release = release_conv,
};
