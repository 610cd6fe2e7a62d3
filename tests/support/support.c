/* The helpers that the C tests share. */
#include "support/support.h"

#include "base/random.h"
#include "core/graph/graph.h"

void stop_test(const char *file, int line, const char *message) {
    print_error("%s\n", message);
    _fail(file, line);
    abort();
}

int set_up_context(void **state) {
    berth_context *context = NULL;
    berth_status status = berth_context_create(NULL, &context);
    *state = context;
    return (int)status;
}

int tear_down_context(void **state) {
    berth_context_destroy(*state);
    return 0;
}

double relative_error(const float *actual, const float *expected, size_t count) {
    double difference = 0;
    double size = 0;
    for (size_t i = 0; i < count; i++) {
        double a = actual[i];
        double b = expected[i];
        if (isfinite(a) && isfinite(b)) {
            difference += (a - b) * (a - b);
            size += b * b;
        } else if (a != b && !(isnan(a) && isnan(b))) {
            return INFINITY;
        }
    }
    return sqrt(difference / (size > 0 ? size : (double)count));
}

/* SplitMix64. */
uint32_t random_bits(uint64_t *state) {
    uint64_t bits = *state += 0x9E3779B97F4A7C15U;
    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9U;
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EBU;
    return (uint32_t)((bits ^ (bits >> 31)) >> 32);
}

float random_between(uint64_t *state, float low, float high) {
    return low + (high - low) * (float)(random_bits(state) >> 8) * 0x1p-24F;
}

uint32_t shuffled_row(uint64_t seed, uint32_t lap, uint32_t rows, uint32_t position) {
    bt_random_shuffle_all(seed, lap, rows, &position, 1);
    return position;
}

void *test_memory(size_t count, size_t size) {
    void *memory = calloc(count + 1, size);
    EXPECT(memory != NULL, "the test ran out of memory");
    return memory;
}

berth_variable *make_variable(berth_context *context, const char *name, berth_dtype dtype,
                              berth_shape shape, const void *data) {
    berth_variable *variable = NULL;
    berth_array value = {data, dtype, shape};
    EXPECT_OK(context, berth_variable_create(context, name, &value, &variable));
    return variable;
}

berth_graph *make_graph(berth_context *context) {
    berth_graph *graph = NULL;
    EXPECT_OK(context, berth_graph_create(context, "test", &graph));
    return graph;
}

berth_program *make_program(berth_graph *graph, berth_tensor *const *outputs, size_t count,
                            const char *device_name) {
    berth_program_options options = berth_program_defaults();
    options.device = device_name;
    berth_program *program = NULL;
    EXPECT_OK(graph->context, berth_program_create(graph, outputs, count, &options, &program));
    return program;
}

void compute(berth_graph *graph, berth_tensor *output, const char *device_name, float *values) {
    berth_program *program = make_program(graph, &output, 1, device_name);
    EXPECT_OK(graph->context, berth_program_run(program, 1));
    EXPECT_OK(graph->context,
              berth_program_read(program, output, values, (size_t)type_bytes(&output->type)));
    berth_program_destroy(program);
}

berth_tensor *constant(berth_graph *graph, berth_shape shape, const float *values) {
    berth_variable *variable =
        make_variable(graph->context, "constant", BERTH_FLOAT32, shape, values);
    berth_tensor *tensor = berth_graph_variable(graph, variable);
    berth_variable_destroy(variable);
    return tensor;
}

berth_transfer_record find_transfer(berth_context *context, const char *tensor, const char *from,
                                    const char *to) {
    berth_ledger *copy = NULL;
    EXPECT_OK(context, berth_ledger_create(context, &copy));
    berth_transfer_record found = {0};
    for (size_t i = 0; i < copy->transfer_count; i++) {
        const berth_transfer_record *move = copy->transfers[i];
        if (strcmp(move->tensor, tensor) == 0 && strncmp(move->from, from, strlen(from)) == 0 &&
            strncmp(move->to, to, strlen(to)) == 0) {
            found =
                (berth_transfer_record){tensor, from, to, move->count, move->bytes, move->seconds};
        }
    }
    berth_ledger_destroy(copy);
    return found;
}
