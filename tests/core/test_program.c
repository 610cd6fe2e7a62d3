/* Running programs: inputs and outputs, variables on several devices, and the ledger's account. */
#include "core/runtime/program.h"
#include "support/faulty.h"

static float read_scalar(berth_context *context, berth_variable *variable) {
    float value = NAN;
    EXPECT_OK(context, berth_variable_read(variable, &value, sizeof value));
    return value;
}

static void inputs_and_outputs_are_checked(void **state) {
    berth_context *context = *state;
    berth_graph *graph = make_graph(context);
    berth_tensor *labels = berth_graph_input(graph, "labels", BERTH_INT32, BERTH_SHAPE(2));
    berth_tensor *logits = berth_op_fill(graph, BERTH_SHAPE(2, 3), 0);
    berth_tensor *losses = berth_op_softmax_cross_entropy(graph, logits, labels);
    berth_program *program = make_program(graph, &losses, 1, "cpu");
    berth_graph_destroy(graph);

    float values[6];
    int32_t classes[] = {2, 3};
    EXPECT_FAILURE(context, berth_program_run(program, 1), BERTH_ERROR_ARGUMENT,
                   "labels has no value");
    EXPECT_FAILURE(context, berth_program_read(program, losses, values, 8), BERTH_ERROR_ARGUMENT,
                   "until the program has run");
    EXPECT_FAILURE(context, berth_program_write(program, labels, classes, 4), BERTH_ERROR_ARGUMENT,
                   "takes 8 bytes, not 4");
    EXPECT_FAILURE(context, berth_program_write(program, labels, classes, 8), BERTH_ERROR_DATA,
                   "labels[1] is 3, but cross_entropy needs a value from 0 to 2");
    EXPECT_FAILURE(context, berth_program_write(program, logits, values, 24), BERTH_ERROR_ARGUMENT,
                   "not an input");
    classes[1] = 0;
    EXPECT_OK(context, berth_program_write(program, labels, classes, 8));
    EXPECT_OK(context, berth_program_run(program, 1));
    EXPECT_FAILURE(context, berth_program_read(program, logits, values, 24), BERTH_ERROR_ARGUMENT,
                   "not an output");
    EXPECT_OK(context, berth_program_read(program, losses, values, 8));
    EXPECT_NEAR(values[1], logf(3), 1e-6);
    berth_program_destroy(program);
}

static berth_program *make_adder(berth_context *context, berth_variable *total,
                                 const char *device_name) {
    berth_graph *graph = make_graph(context);
    berth_op_blend(graph, berth_graph_variable(graph, total), berth_op_fill(graph, BERTH_SCALAR, 1),
                   1, 1);
    berth_program *program = make_program(graph, NULL, 0, device_name);
    berth_graph_destroy(graph);
    return program;
}

static void a_variable_follows_its_programs_between_any_two_devices(void **state) {
    berth_context *context = *state;
    for (const char *const *from = test_backends; *from != NULL; from++) {
        for (const char *const *to = test_backends; *to != NULL; to++) {
            EXPECT_OK(context, berth_context_reset_ledger(context));
            berth_variable *total =
                make_variable(context, "total", BERTH_FLOAT32, BERTH_SCALAR, NULL);
            berth_program *first = make_adder(context, total, *from);
            berth_program *second = make_adder(context, total, *to);
            EXPECT_OK(context, berth_program_run(first, 200));
            EXPECT_OK(context, berth_program_run(second, 30));
            EXPECT_OK(context, berth_program_run(first, 4));
            assert_true(read_scalar(context, total) == 234);
            assert_int_equal(find_transfer(context, "total", *from, *to).bytes, from == to ? 0 : 4);
            assert_int_equal(find_transfer(context, "total", *to, *from).count, from == to ? 0 : 1);
            assert_int_equal(find_transfer(context, "total", *from, "host").count, 1);

            EXPECT_OK(context, berth_variable_write(total, &(float){1000}, sizeof(float)));
            EXPECT_OK(context, berth_program_run(second, 1));
            assert_true(read_scalar(context, total) == 1001);
            berth_program_destroy(first);
            berth_program_destroy(second);
            berth_variable_destroy(total);
        }
    }
}

static void an_op_on_another_device_sees_updates_in_order(void **state) {
    berth_context *context = *state;
    for (const char *const *name = test_backends; *name != NULL; name++) {
        EXPECT_OK(context, berth_context_reset_ledger(context));
        berth_graph *graph = make_graph(context);
        berth_tensor *total = constant(graph, BERTH_SCALAR, &(float){1});
        berth_graph_set_layer(graph, "far");
        berth_tensor *before = berth_op_affine(graph, berth_op_add(graph, total, total), 50, 0);
        berth_graph_set_layer(graph, NULL);
        berth_op_blend(graph, total, berth_op_fill(graph, BERTH_SCALAR, 1), 1, 1);
        berth_graph_set_layer(graph, "far");
        berth_tensor *both = berth_op_add(graph, before, total);
        berth_graph_pin(graph, "far", *name);
        berth_program *program = make_program(graph, &both, 1, "reference");
        float value = 0;
        EXPECT_OK(context, berth_program_run(program, 3));
        EXPECT_OK(context, berth_program_read(program, both, &value, sizeof value));
        assert_true(value == 304);
        assert_int_equal(find_transfer(context, "constant", "reference", *name).count, 2 * 3);
        berth_program_destroy(program);
        berth_graph_destroy(graph);
    }
}

static void a_device_that_is_left_gives_its_memory_back(void **state) {
    berth_context *context = *state;
    berth_variable *total = make_variable(context, "total", BERTH_FLOAT32, BERTH_SCALAR, NULL);
    for (const char *const *name = test_backends; *name != NULL; name++) {
        berth_program *program = make_adder(context, total, *name);
        EXPECT_OK(context, berth_program_run(program, 1));
        berth_program_destroy(program);
        assert_int_equal(context->ledger.memory_bytes, sizeof(float));
    }
    berth_variable_destroy(total);
}

static void the_ledger_keeps_each_program_whole_and_in_order(void **state) {
    berth_context *context = *state;
    context->settings.switches.compiler =
        (compiler_overrides){.unrewritten = true, .unfused = true};
    berth_graph *graph = make_graph(context);
    berth_graph_set_layer(graph, "first");
    berth_tensor *one = berth_op_fill(graph, BERTH_SCALAR, 1);
    berth_graph_set_layer(graph, NULL);
    berth_tensor *result = berth_op_relu(graph, one);
    float value = 0;
    compute(graph, result, "cpu", &value);
    compute(graph, result, "cpu", &value);
    berth_graph_pin(graph, "first", "reference");
    compute(graph, result, "cpu", &value);
    berth_ledger *book = NULL;
    EXPECT_OK(context, berth_ledger_create(context, &book));
    assert_int_equal(book->op_count, 4);
    for (size_t i = 0; i < 4; i++) {
        assert_string_equal(book->ops[i]->name, i % 2 == 0 ? "first/fill" : "relu");
        assert_int_equal(book->ops[i]->program_id, 1 + i / 2);
        assert_int_equal(book->ops[i]->runs, i < 2 ? 2 : 1);
    }
    berth_ledger_destroy(book);
    berth_graph_destroy(graph);
}

static void bad_pins_are_refused(void **state) {
    berth_context *context = *state;
    berth_program *program = NULL;
    berth_graph *graph = make_graph(context);
    berth_tensor *total = constant(graph, BERTH_SCALAR, NULL);
    berth_tensor *one = berth_op_fill(graph, BERTH_SCALAR, 1);
    berth_op_blend(graph, total, one, 1, 1);
    berth_graph_set_layer(graph, "second");
    berth_op_blend(graph, total, one, 1, 1);
    berth_graph_pin(graph, "second", "tpu");
    EXPECT_FAILURE(context, berth_program_create(graph, NULL, 0, NULL, &program),
                   BERTH_ERROR_NO_DEVICE, "cannot pin second: unknown device \"tpu\"");
    berth_graph_pin(graph, "second", "reference");
    EXPECT_FAILURE(context, berth_program_create(graph, NULL, 0, NULL, &program),
                   BERTH_ERROR_ARGUMENT, "updated on both cpu and reference");
    berth_graph_pin(graph, "third", "cpu");
    EXPECT_FAILURE(context, berth_program_create(graph, NULL, 0, NULL, &program),
                   BERTH_ERROR_ARGUMENT, "no such layer");
    berth_graph_destroy(graph);
}

static void an_op_that_a_device_declines_is_an_error_and_not_a_fallback(void **state) {
    berth_context *context = *state;
    context->settings.switches.limits.max_binding_bytes = 1024;
    berth_graph *graph = make_graph(context);
    berth_tensor *large = berth_op_softmax(graph, berth_op_fill(graph, BERTH_SHAPE(1000), 1));
    berth_program_destroy(make_program(graph, &large, 1, "cpu"));
    for (const char *const *name = test_backends + 1; *name != NULL; name++) {
        berth_program_options options = berth_program_defaults();
        options.device = *name;
        berth_program *program = NULL;
        EXPECT_FAILURE(context, berth_program_create(graph, &large, 1, &options, &program),
                       BERTH_ERROR_UNSUPPORTED,
                       "cannot run softmax: a part of a tensor that cannot be cut takes 3.9 KiB");
    }
    berth_graph_destroy(graph);
}

static void objects_outlive_their_context_in_any_order(void **state) {
    (void)state;
    berth_context *context = NULL;
    assert_int_equal(berth_context_create(NULL, &context), BERTH_OK);
    berth_variable *total = make_variable(context, "total", BERTH_FLOAT32, BERTH_SCALAR, NULL);
    berth_program *program = make_adder(context, total, "cpu");
    berth_context_destroy(context);
    assert_int_equal(berth_program_run(program, 3), BERTH_OK);
    berth_program_destroy(program);
    assert_true(read_scalar(NULL, total) == 3);
    berth_variable_destroy(total);
}

/* A GPU fuses the two ops, and the CPU does not. */
static void a_gather_with_a_follower_checks_its_indices_and_counts_only_its_rows(void **state) {
    berth_context *context = *state;
    berth_graph *graph = make_graph(context);
    berth_tensor *ids = berth_graph_input(graph, "ids", BERTH_INT32, BERTH_SHAPE(2));
    berth_tensor *table = constant(graph, BERTH_SHAPE(1000, 4), NULL);
    berth_tensor *rows = berth_op_relu(graph, berth_op_gather(graph, table, ids, BERTH_FLOAT32, 1));
    for (const char *const *name = test_backends; *name != NULL; name++) {
        berth_program *program = make_program(graph, &rows, 1, *name);
        EXPECT_FAILURE(context, berth_program_write(program, ids, (int32_t[]){0, 1000}, 8),
                       BERTH_ERROR_DATA, "ids[1] is 1000, but gather needs a value from 0 to 999");
        assert_int_equal(bt_operation_bytes(&program->plan.order.items[0].node->op),
                         sizeof(int32_t[2]) + 2 * sizeof(float[2][4]));
        berth_program_destroy(program);
    }
    berth_graph_destroy(graph);
}

static void a_pin_to_auto_goes_with_the_rest_whatever_the_environment_names(void **state) {
    berth_context *context = *state;
    context->default_device = "reference";
    berth_graph *graph = make_graph(context);
    berth_graph_set_layer(graph, "only");
    berth_tensor *one = berth_op_fill(graph, BERTH_SCALAR, 1);
    berth_graph_pin(graph, "only", "auto");
    berth_program *program = make_program(graph, &one, 1, "cpu");
    assert_string_equal(program->plan.order.items[0].assignment->device->info.id, "cpu");
    berth_program_destroy(program);
    berth_graph_destroy(graph);
}

static void a_value_outlives_a_lost_device_if_another_has_it(void **state) {
    berth_context *context = *state;
    const float seven = 7;
    berth_graph *graph = make_graph(context);
    berth_tensor *value = constant(graph, BERTH_SCALAR, &seven);
    berth_tensor *size = berth_op_abs(graph, value);
    berth_program *programs[] = {make_program(graph, &size, 1, "reference"),
                                 make_program(graph, &size, 1, "cpu")};
    for (size_t i = 0; i < COUNT_OF(programs); i++) {
        EXPECT_OK(context, berth_program_run(programs[i], 1));
    }
    const device_copy *first = &value->variable->device_copies.items[0];
    memset((char *)first->place.span.buffer + first->place.span.offset, 0, sizeof seven);
    bt_error_set(&first->place.device->lost, BERTH_ERROR_DEVICE, "it was unplugged");
    assert_true(read_scalar(context, value->variable) == seven);
    berth_program_destroy(programs[0]);
    berth_program_destroy(programs[1]);
    berth_graph_destroy(graph);
}

/* Whether a program was built although that call to the backend was to fail. */
static bool builds_despite(int64_t failing_call) {
    berth_context *context = NULL;
    assert_int_equal(berth_context_create(NULL, &context), BERTH_OK);
    make_faulty(context, CPU_BACKEND, failing_call);
    berth_graph *graph = make_graph(context);
    berth_tensor *x = constant(graph, BERTH_SHAPE(64, 64), NULL);
    berth_tensor *y = berth_op_softmax(graph, berth_op_softmax(graph, x));
    berth_program_options options = berth_program_defaults();
    options.device = "cpu";
    berth_program *program = NULL;
    bool built = berth_program_create(graph, &y, 1, &options, &program) == BERTH_OK;
    EXPECT(built || context->ledger.memory_bytes == 0, "%d bytes are held after a failure in %s",
           (int)context->ledger.memory_bytes, failed_call());
    berth_program_destroy(program);
    berth_graph_destroy(graph);
    berth_context_destroy(context);
    return built;
}

static void a_program_that_fails_to_build_holds_no_memory(void **state) {
    (void)state;
    int failed_buffers = 0;
    for (int64_t call = 1; !builds_despite(call); call++) {
        failed_buffers += strcmp(failed_call(), "create_buffer") == 0;
    }
    assert_true(failed_buffers > 1);
}

static berth_program *make_named(berth_context *context, int number, berth_graph **graph) {
    short_text name = {""};
    bt_text_append(name.text, sizeof name.text, "layer_%d", number);
    EXPECT_OK(context, berth_graph_create(context, name.text, graph));
    berth_graph_set_layer(*graph, name.text);
    berth_tensor *x = berth_op_fill(*graph, BERTH_SCALAR, 1);
    berth_graph_set_layer(*graph, NULL);
    berth_graph_pin(*graph, name.text, "reference");
    berth_tensor *y = berth_op_relu(*graph, x);
    berth_program *program = make_program(*graph, &y, 1, "cpu");
    EXPECT_OK(context, berth_program_run(program, 1));
    return program;
}

static void the_ledger_forgets_the_oldest_programs_unless_they_exist(void **state) {
    berth_context *context = *state;
    context->settings.switches.compiler =
        (compiler_overrides){.unrewritten = true, .unfused = true};
    enum { PROGRAMS = 6000, KEPT = 5 };
    berth_graph *graphs[2] = {NULL};
    berth_program *kept = NULL;
    for (int i = 0; i < PROGRAMS; i++) {
        berth_program *program = make_named(context, i, &graphs[i == KEPT]);
        kept = i == KEPT ? program : kept;
        berth_program_destroy(i == KEPT ? NULL : program);
        berth_graph_destroy(i == KEPT ? NULL : graphs[0]);
    }
    EXPECT_OK(context, berth_program_run(kept, 2));
    berth_ledger *book = NULL;
    EXPECT_OK(context, berth_ledger_create(context, &book));
    EXPECT_BETWEEN(book->op_count, 4096, 8192);
    assert_string_equal(book->ops[0]->layer, "layer_5");
    assert_int_equal(book->ops[1]->runs, 3);
    assert_int_equal(book->ops[book->op_count - 1]->program_id, PROGRAMS);
    EXPECT_BETWEEN(book->transfer_count, 4096, PROGRAMS - 1);
    assert_int_equal(book->transfers[0]->count, 3);
    berth_ledger_destroy(book);
    berth_program_destroy(kept);
    berth_graph_destroy(graphs[1]);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CONTEXT_TEST(inputs_and_outputs_are_checked),
        CONTEXT_TEST(a_variable_follows_its_programs_between_any_two_devices),
        CONTEXT_TEST(an_op_on_another_device_sees_updates_in_order),
        CONTEXT_TEST(a_device_that_is_left_gives_its_memory_back),
        CONTEXT_TEST(the_ledger_keeps_each_program_whole_and_in_order),
        CONTEXT_TEST(bad_pins_are_refused),
        CONTEXT_TEST(an_op_that_a_device_declines_is_an_error_and_not_a_fallback),
        cmocka_unit_test(objects_outlive_their_context_in_any_order),
        CONTEXT_TEST(a_gather_with_a_follower_checks_its_indices_and_counts_only_its_rows),
        CONTEXT_TEST(a_pin_to_auto_goes_with_the_rest_whatever_the_environment_names),
        CONTEXT_TEST(a_value_outlives_a_lost_device_if_another_has_it),
        cmocka_unit_test(a_program_that_fails_to_build_holds_no_memory),
        CONTEXT_TEST(the_ledger_forgets_the_oldest_programs_unless_they_exist),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
