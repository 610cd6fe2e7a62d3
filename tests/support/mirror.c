/* The backend of mirror.h. */
#include "support/mirror.h"

#include "core/graph/schema.h"
#include "support/support.h"

typedef struct {
    operation *ops;
    void *inner;
} mirrored_segment;

static const backend *reference(void) {
    return bt_backends[REFERENCE_BACKEND].functions;
}

static void store_attribute(const berth_node *node, const attribute *field, operation *op) {
    void *place = (char *)&op->attributes + field->offset;
    bool is_whole = bt_attribute_form(field) == AS_INTEGER;
    int64_t whole = is_whole ? berth_node_integer(node, field->name) : 0;
    switch (field->storage) {
    case STORED_BOOL:
        *(bool *)place = whole != 0;
        break;
    case STORED_INT32:
    case STORED_UINT32:
        *(uint32_t *)place = (uint32_t)whole;
        break;
    case STORED_INT64:
        *(int64_t *)place = whole;
        break;
    case STORED_FLOAT:
        *(float *)place = (float)berth_node_number(node, field->name);
        break;
    case STORED_DOUBLE:
        *(double *)place = berth_node_number(node, field->name);
        break;
    case STORED_ENUM:
        while (strcmp(field->words[*(int *)place], berth_node_word(node, field->name)) != 0) {
            ++*(int *)place;
        }
        break;
    case STORED_BYTES:
        fail_msg("a backend was shown the attribute %s", field->name);
        break;
    case STORED_AXES:
        *(int64_t *)((char *)&op->attributes + field->rank_offset) =
            berth_node_axes(node, field->name).rank;
        memcpy(place, berth_node_axes(node, field->name).dims, BERTH_MAX_RANK * sizeof(int64_t));
        break;
    }
}

static void size_window(operation *op, const tensor_type *images, const tensor_type *results) {
    window_attributes *window = &op->attributes.window;
    window->images = images->shape.dims[0];
    window->y.input = images->shape.dims[1];
    window->x.input = images->shape.dims[2];
    window->channels = images->shape.dims[3];
    window->y.output = results->shape.dims[1];
    window->x.output = results->shape.dims[2];
    window->filters = results->shape.dims[3];
}

/* The reference also reads these, which a backend finds in the operands' shapes. */
static void derive_sizes(operation *op) {
    const tensor_type *in = op->inputs;
    const tensor_type *out = op->outputs;
    if (op->kind == OP_CONV || op->kind == OP_MAX_POOL) {
        size_window(op, in, out);
    } else if (op->kind == OP_CONV_INPUT_GRAD) {
        size_window(op, out, in);
    } else if (op->kind == OP_CONV_KERNEL_GRAD || op->kind == OP_MAX_POOL_GRAD) {
        size_window(op, in, in + 1);
    } else if (op->kind == OP_RESAMPLE || op->kind == OP_RESAMPLE_GRAD) {
        resample_attributes *map = &op->attributes.resample;
        map->cells.input = (op->kind == OP_RESAMPLE ? in : out)->shape.dims[map->axis];
        map->cells.output = (op->kind == OP_RESAMPLE ? out : in)->shape.dims[map->axis];
    } else if (op->kind == OP_GATHER_GRAD) {
        op->attributes.gather_grad.rows = out->shape.dims[0];
    } else if (op->kind == OP_BATCH_INDICES) {
        op->attributes.batch.count = (int32_t)type_count(out);
    }
}

static void rebuild(const berth_node *node, operation *op) {
    bool on_integers = strncmp(berth_node_op(node), "int32_", strlen("int32_")) == 0;
    while (strcmp(bt_op_public_name(op->kind, on_integers), berth_node_op(node)) != 0) {
        op->kind++;
    }
    for (size_t i = 0; i < berth_node_input_count(node); i++) {
        berth_array input = berth_node_input(node, i);
        op->inputs[op->input_count++] = (tensor_type){input.dtype, input.shape};
    }
    for (size_t i = 0; i < berth_node_output_count(node); i++) {
        berth_array output = berth_node_output(node, i);
        op->outputs[op->output_count++] = (tensor_type){output.dtype, output.shape};
    }
    for (size_t i = 0; berth_node_attribute(node, i) != NULL; i++) {
        store_attribute(node, &bt_op_attributes(op->kind)[i], op);
    }
    derive_sizes(op);
}

static berth_status count_devices(void *user, berth_context *context, size_t *count) {
    (void)user;
    (void)context;
    *count = 1;
    return BERTH_OK;
}

static void describe(void *user, size_t index, berth_device_description *description) {
    (void)user;
    (void)index;
    description->driver = "the reference";
}

static int64_t free_bytes(void *user, size_t index) {
    (void)user;
    (void)index;
    return -1;
}

static berth_status open_device(void *user, berth_context *context, size_t index, void **opened) {
    (void)user;
    device_capabilities unused;
    return reference()->open(NULL, (int)index, &context->settings, opened, &unused,
                             &context->error);
}

static berth_status create_buffer(void *opened, berth_context *context, int64_t bytes,
                                  void **buffer) {
    return reference()->create_buffer(opened, bytes, buffer, &context->error);
}

static berth_status copy(void *opened, berth_context *context, berth_copy_kind kind,
                         berth_span span, void *host, uint64_t number) {
    static const copy_direction directions[] = {[BERTH_COPY_TO_DEVICE] = COPY_TO_DEVICE,
                                                [BERTH_COPY_TO_HOST] = COPY_TO_HOST,
                                                [BERTH_COPY_ZEROS] = COPY_ZEROS};
    return reference()->copy(opened, directions[kind], span, host, number, &context->error);
}

static berth_status choose_kernel(void *opened, berth_context *context, const berth_node *node,
                                  berth_kernel *kernel) {
    if (berth_node_part(node, 0) != NULL) {
        return berth_context_fail(context, BERTH_ERROR_UNSUPPORTED, "it fuses nothing");
    }
    operation op = {0};
    rebuild(node, &op);
    kernel_choice choice = {0};
    berth_status status = reference()->choose_kernel(opened, &op, 0, &choice, &context->error);
    kernel->scratch_bytes = choice.scratch_bytes;
    return status;
}

static berth_status create_segment(void *opened, berth_context *context,
                                   const berth_bound_node *const *nodes, size_t count,
                                   void **recorded) {
    mirrored_segment *self = *recorded = test_memory(1, sizeof *self);
    self->ops = test_memory(count, sizeof *self->ops);
    bound_operation *bound = test_memory(count, sizeof *bound);
    for (size_t i = 0; i < count; i++) {
        operation *op = &self->ops[i];
        rebuild(nodes[i]->node, op);
        bound[i].op = op;
        bound[i].scratch = nodes[i]->scratch;
        memcpy(bound[i].inputs, nodes[i]->inputs, (size_t)op->input_count * sizeof(berth_span));
        memcpy(bound[i].outputs, nodes[i]->outputs, (size_t)op->output_count * sizeof(berth_span));
    }
    int64_t dispatches = 0;
    berth_status status = reference()->create_segment(opened, bound, count, &self->inner,
                                                      &dispatches, &context->error);
    free(bound);
    return status;
}

static void destroy_segment(void *opened, void *recorded) {
    mirrored_segment *self = recorded;
    if (self->inner != NULL) {
        reference()->destroy_segment(opened, self->inner);
    }
    free(self->ops);
    free(self);
}

static berth_status submit(void *opened, berth_context *context, void *recorded, int64_t repeats,
                           bool timed, uint64_t number) {
    const mirrored_segment *self = recorded;
    return reference()->submit(opened, self->inner, (int)repeats, timed, number, &context->error);
}

static berth_status wait_for(void *opened, berth_context *context, uint64_t number, double seconds,
                             bool *done) {
    return reference()->wait(opened, number, seconds, done, &context->error);
}

static berth_status read_timings(void *opened, berth_context *context, void *recorded,
                                 double *seconds) {
    const mirrored_segment *self = recorded;
    return reference()->read_timings(opened, self->inner, seconds, &context->error);
}

berth_backend mirror_backend(void) {
    return (berth_backend){
        .size = sizeof(berth_backend),
        .name = "mirror",
        .count_devices = count_devices,
        .describe = describe,
        .free_bytes = free_bytes,
        .open = open_device,
        .close = reference()->close,
        .create_buffer = create_buffer,
        .destroy_buffer = reference()->destroy_buffer,
        .copy = copy,
        .choose_kernel = choose_kernel,
        .create_segment = create_segment,
        .destroy_segment = destroy_segment,
        .submit = submit,
        .wait = wait_for,
        .read_timings = read_timings,
    };
}
