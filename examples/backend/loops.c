/* Its device's memory is the heap, and each call ends before it returns, so no ticket is ever late.
 */
#include "loops.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

/* A node is not kept, so an op is recorded as all that running it needs. */
typedef struct {
    bool is_product;
    bool transpose_a;
    bool transpose_b;
    int64_t rows;
    int64_t columns;
    int64_t depth;
    const float *inputs[3]; /* For a product, the third is a bias or NULL. */
    float *output;
    double seconds;
} loop;

typedef struct {
    size_t count;
    loop loops[];
} loop_list;

static berth_status count_devices(void *user, berth_context *context, size_t *count) {
    *count = 1;
    return BERTH_OK;
}

static void describe(void *user, size_t index, berth_device_description *description) {
    description->name = "Plain loops";
    description->driver = "example 1";
}

static int64_t free_bytes(void *user, size_t index) {
    return -1;
}

static berth_status open_device(void *user, berth_context *context, size_t index, void **device) {
    *device = context; /* It has no state, and anything but NULL will do. */
    return BERTH_OK;
}

static void close_device(void *device) {
}

static berth_status create_buffer(void *device, berth_context *context, int64_t bytes,
                                  void **buffer) {
    *buffer = malloc((size_t)bytes);
    return *buffer != NULL ? BERTH_OK : BERTH_ERROR_MEMORY;
}

static void destroy(void *device, void *buffer_or_segment) {
    free(buffer_or_segment);
}

static void *address(berth_span span) {
    return (char *)span.buffer + span.offset;
}

static berth_status copy(void *device, berth_context *context, berth_copy_kind kind,
                         berth_span span, void *host, uint64_t ticket) {
    size_t bytes = (size_t)span.bytes;
    if (kind == BERTH_COPY_TO_DEVICE) {
        memcpy(address(span), host, bytes);
    } else if (kind == BERTH_COPY_TO_HOST) {
        memcpy(host, address(span), bytes);
    } else {
        memset(address(span), 0, (bytes + 3) / 4 * 4);
    }
    return BERTH_OK;
}

static bool is_op(const berth_node *node, const char *name) {
    return strcmp(berth_node_op(node), name) == 0;
}

static berth_status choose_kernel(void *device, berth_context *context, const berth_node *node,
                                  berth_kernel *kernel) {
    kernel->name = "plain loop";
    bool is_relu = is_op(node, "unary") && strcmp(berth_node_word(node, "function"), "relu") == 0;
    return is_relu || is_op(node, "matmul") ? BERTH_OK
                                            : berth_context_fail(context, BERTH_ERROR_UNSUPPORTED,
                                                                 "it has only matmul and relu");
}

static loop record(const berth_bound_node *bound) {
    const berth_node *node = bound->node;
    berth_shape result = berth_node_output(node, 0).shape;
    loop made = {is_op(node, "matmul"), .rows = berth_shape_count(result), .columns = 1,
                 .output = address(bound->outputs[0])};
    for (size_t i = 0; i < berth_node_input_count(node); i++) {
        made.inputs[i] = address(bound->inputs[i]);
    }
    if (made.is_product) {
        made.transpose_a = berth_node_integer(node, "transpose_a");
        made.transpose_b = berth_node_integer(node, "transpose_b");
        made.rows = result.dims[0];
        made.columns = result.dims[1];
        made.depth = berth_node_input(node, 0).shape.dims[made.transpose_a ? 0 : 1];
    }
    return made;
}

static berth_status create_segment(void *device, berth_context *context,
                                   const berth_bound_node *const *nodes, size_t count,
                                   void **segment) {
    loop_list *list = *segment = malloc(sizeof *list + count * sizeof(loop));
    if (list == NULL) {
        return BERTH_ERROR_MEMORY;
    }
    for (list->count = 0; list->count < count; list->count++) {
        list->loops[list->count] = record(nodes[list->count]);
    }
    return BERTH_OK;
}

static float element(const loop *op, int64_t m, int64_t n) {
    if (!op->is_product) {
        return op->inputs[0][m] < 0 ? 0 : op->inputs[0][m];
    }
    double sum = op->inputs[2] != NULL ? op->inputs[2][n] : 0;
    for (int64_t k = 0; k < op->depth; k++) {
        sum += op->inputs[0][op->transpose_a ? k * op->rows + m : m * op->depth + k] *
               op->inputs[1][op->transpose_b ? n * op->depth + k : k * op->columns + n];
    }
    return (float)sum;
}

static berth_status submit(void *device, berth_context *context, void *segment, int64_t repeats,
                           bool timed, uint64_t ticket) {
    loop_list *list = segment;
    for (size_t i = 0; i < (size_t)repeats * list->count; i++) {
        loop *op = &list->loops[i % list->count];
        clock_t start = clock();
        for (int64_t place = 0; place < op->rows * op->columns; place++) {
            op->output[place] = element(op, place / op->columns, place % op->columns);
        }
        op->seconds = timed ? (double)(clock() - start) / CLOCKS_PER_SEC : op->seconds;
    }
    return BERTH_OK;
}

static berth_status wait_for(void *device, berth_context *context, uint64_t ticket, double seconds,
                             bool *done) {
    *done = true;
    return BERTH_OK;
}

static berth_status read_timings(void *device, berth_context *context, void *segment,
                                 double *seconds) {
    const loop_list *list = segment;
    for (size_t i = 0; i < list->count; i++) {
        seconds[i] = list->loops[i].seconds;
    }
    return BERTH_OK;
}

berth_status loops_add_backend(berth_context *context) {
    berth_backend backend = berth_backend_defaults();
    backend.name = "loops";
    backend.count_devices = count_devices;
    backend.describe = describe;
    backend.free_bytes = free_bytes;
    backend.open = open_device;
    backend.close = close_device;
    backend.create_buffer = create_buffer;
    backend.destroy_buffer = destroy;
    backend.copy = copy;
    backend.choose_kernel = choose_kernel;
    backend.create_segment = create_segment;
    backend.destroy_segment = destroy;
    backend.submit = submit;
    backend.wait = wait_for;
    backend.read_timings = read_timings;
    return berth_context_add_backend(context, &backend);
}
