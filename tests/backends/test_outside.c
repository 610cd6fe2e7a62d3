/* Backends that an application adds: their names, their place in a step, and their mistakes. */
#include <stdio.h>

#include "core/auto/placement/search.h"
#include "core/graph/expansion.h"
#include "support/mirror.h"
#include "support/support.h"

enum { ROWS = 64, WIDTH = 8 };

static int releases;

static void count_release(void *user) {
    (void)user;
    releases++;
}

static void add(berth_context *context, berth_backend outside) {
    EXPECT_OK(context, berth_context_add_backend(context, &outside));
}

/* Fits a small model, and gives its last loss. */
static berth_status fit(berth_context *context, const char *device_name, bool falls_back,
                        double *loss) {
    static float x[ROWS][WIDTH];
    uint64_t state = 1;
    for (int i = 0; i < ROWS * WIDTH; i++) {
        x[i / WIDTH][i % WIDTH] = random_between(&state, -1, 1);
    }
    const berth_array rows = {x, BERTH_FLOAT32, BERTH_SHAPE(ROWS, WIDTH)};
    berth_dataset *data = NULL;
    EXPECT_OK(context, berth_dataset_create(context, NULL, &rows, &rows, &data));
    berth_model *model = berth_sequential(context, BERTH_SHAPE(WIDTH));
    berth_model_add(model, berth_dense(16, BERTH_TANH));
    berth_model_add(model, berth_dropout(0.1));
    berth_model_add(model, berth_dense(WIDTH, BERTH_LINEAR));
    berth_model_compile(model, berth_sgd(0.1), berth_mean_squared_error(), NULL);
    berth_model_set_device(model, device_name);
    berth_model_set_fallback(model, falls_back);
    berth_fit_options options = berth_fit_defaults();
    options.epochs = 3;
    berth_status status = berth_model_fit(model, data, &options);
    *loss = status == BERTH_OK ? berth_scores_value(berth_model_history(model)->epochs[2], "loss")
                               : NAN;
    berth_model_destroy(model);
    berth_dataset_destroy(data);
    return status;
}

static int64_t count_ops(berth_context *context, const char *device_id) {
    berth_ledger *copy = NULL;
    EXPECT_OK(context, berth_ledger_create(context, &copy));
    int64_t count = 0;
    for (size_t i = 0; i < copy->op_count; i++) {
        count += strcmp(copy->ops[i]->device, device_id) == 0 && copy->ops[i]->runs > 0;
    }
    berth_ledger_destroy(copy);
    return count;
}

static void it_trains_as_the_cpu_does_alone_or_beside_it(void **state) {
    berth_context *context = *state;
    add(context, mirror_backend());
    double expected = 0;
    double loss = 0;
    EXPECT_OK(context, fit(context, "mirror", false, &loss));
    assert_int_equal(count_ops(context, "cpu"), 0);
    assert_true(count_ops(context, "mirror:0") > 10);
    assert_int_equal(find_transfer(context, "x", "host", "mirror:0").bytes,
                     sizeof(float[ROWS][WIDTH]));
    EXPECT_OK(context, fit(context, "cpu", false, &expected));
    EXPECT_NEAR(loss, expected, 1e-5);
    EXPECT_OK(context, fit(context, "cpu@1+mirror:0@1", false, &loss));
    EXPECT_NEAR(loss, expected, 1e-5);
}

static berth_status accept_dense_ops(void *opened, berth_context *context, const berth_node *node,
                                     berth_kernel *kernel) {
    (void)opened;
    kernel->name = "its own";
    const char *op = berth_node_op(node);
    return strcmp(op, "matmul") == 0 || strcmp(op, "update") == 0 || strcmp(op, "reduce") == 0
               ? BERTH_OK
               : berth_context_fail(context, BERTH_ERROR_UNSUPPORTED, "it has only dense layers");
}

static void what_it_declines_is_an_error_unless_that_may_fall_back(void **state) {
    berth_context *context = *state;
    berth_backend outside = mirror_backend();
    outside.choose_kernel = accept_dense_ops;
    add(context, outside);
    double expected = 0;
    double loss = 0;
    EXPECT_FAILURE(context, fit(context, "mirror", false, &loss), BERTH_ERROR_UNSUPPORTED,
                   "it has only dense layers");
    EXPECT_OK(context, fit(context, "mirror", true, &loss));
    assert_true(count_ops(context, "mirror:0") >= 9 && count_ops(context, "cpu") > 0);
    EXPECT_OK(context, fit(context, "cpu", false, &expected));
    EXPECT_NEAR(loss, expected, 1e-5);
}

static berth_status decline_newer_ops(void *opened, berth_context *context, const berth_node *node,
                                      berth_kernel *kernel) {
    (void)opened;
    (void)kernel;
    return strstr(berth_node_op(node), "layer_norm") == NULL && berth_node_part(node, 0) == NULL
               ? BERTH_OK
               : berth_context_fail(context, BERTH_ERROR_UNSUPPORTED, "it has never heard of it");
}

static void a_coarse_op_that_it_declines_is_spelled_in_simpler_ones(void **state) {
    berth_context *context = *state;
    berth_backend outside = mirror_backend();
    outside.choose_kernel = decline_newer_ops;
    add(context, outside);
    float values[4][2 * 3 * 5];
    uint64_t seed = 1;
    for (size_t i = 0; i < COUNT_OF(values) * COUNT_OF(values[0]); i++) {
        values[i / COUNT_OF(values[0])][i % COUNT_OF(values[0])] = random_between(&seed, -1, 2);
    }
    berth_graph *graph = make_graph(context);
    berth_tensor *in[] = {constant(graph, BERTH_SHAPE(2, 3, 5), values[0]),
                          constant(graph, BERTH_SHAPE(5), values[1]),
                          constant(graph, BERTH_SHAPE(5), values[2])};
    berth_tensor *y = berth_op_layer_norm(graph, in[0], in[1], in[2], 1e-3);
    y = berth_op_multiply(graph, berth_op_rms_norm(graph, y, NULL, 0.5),
                          constant(graph, BERTH_SHAPE(2, 3, 5), values[3]));
    berth_tensor *results[] = {NULL, NULL, NULL, y};
    EXPECT_OK(context, berth_graph_gradients(graph, berth_op_sum(graph, y, 0, -1), in, 3, results));
    for (size_t i = 0; i < COUNT_OF(results); i++) {
        compute(graph, results[i], "mirror", values[0]);
        compute(graph, results[i], "reference", values[1]);
        EXPECT_CLOSE(values[0], values[1], (size_t)type_count(&results[i]->type), 1e-5);
    }
    assert_int_equal(count_ops(context, "cpu"), 0);
    assert_string_equal(berth_error_message(context), "");
    berth_graph_destroy(graph);
}

static void spelling_an_op_survives_every_failed_allocation(void **state) {
    (void)state;
    const tensor_type rows = {BERTH_FLOAT32, BERTH_SHAPE(64, 64)};
    operation op = {OP_LAYER_NORM_GRAD, {.layer_norm = {1, true}}, 2, 1, {rows, rows}, {rows}};
    berth_status status = BERTH_ERROR_MEMORY;
    for (int64_t allowed = 0; status == BERTH_ERROR_MEMORY; allowed++) {
        expansion spelled = {0};
        bt_error error;
        failing_allocation = allocation_count + allowed + 1;
        status = bt_expand(&op, &spelled, &error);
        EXPECT((status == BERTH_OK) == (allocation_count < failing_allocation),
               "allocation %d gave the status %d", (int)allowed, (int)status);
        failing_allocation = 0;
        free(spelled.parts.items);
        /* It makes seven tensors of that size, which take turns in three places. */
        assert_true(spelled.scratch_bytes < 4 * type_bytes(&rows));
    }
    assert_int_equal(status, BERTH_OK);
}

static void describe_hardware(void *user, size_t index, berth_device_description *description) {
    (void)user;
    (void)index;
    description->kind = BERTH_DEVICE_ACCELERATOR;
    description->max_buffer_bytes = (1 << 20) + 1; /* Less than calibration would take. */
    description->name = "A card";
}

static void auto_weighs_it_if_it_is_hardware(void **state) {
    berth_context *context = *state;
    context->visible_devices = "cpu,mirror,few";
    berth_backend outside = mirror_backend();
    outside.describe = describe_hardware;
    add(context, outside);
    outside.name = "few";
    outside.choose_kernel = accept_dense_ops;
    add(context, outside);
    const berth_device_info *info = NULL;
    EXPECT_FAILURE(context, berth_context_find_device(context, "gpu", &info), BERTH_ERROR_NO_DEVICE,
                   "there is mirror:0 (accelerator)");
    berth_model *model = berth_sequential(context, BERTH_SHAPE(64));
    berth_model_add(model, berth_dense(64, BERTH_RELU));
    const berth_explanation *found = NULL;
    EXPECT_OK(context, berth_model_explain(model, NULL, &found));
    int measured = 0;
    int cut = 0;
    for (size_t i = 0; i < found->route_count; i++) {
        const berth_route *next = found->routes[i];
        measured +=
            strcmp(next->name, "mirror:0") == 0 && next->step.source == BERTH_SOURCE_MEASURED;
        cut += strcmp(next->name, "few:0 with cpu") == 0 && next->problem == NULL;
    }
    EXPECT(measured == 1 && cut == 1, "a route is missing:\n%s", found->text);
    berth_model_destroy(model);
}

static void auto_chooses_it_when_there_is_nothing_better(void **state) {
    berth_context *context = *state;
    context->visible_devices = "mirror";
    add(context, mirror_backend());
    double loss = 0;
    EXPECT_OK(context, fit(context, "auto", false, &loss));
    assert_true(count_ops(context, "mirror:0") > 10);
}

static berth_status find_no_driver(void *user, berth_context *context, size_t *count) {
    (void)user;
    *count = 0;
    return berth_context_fail(context, BERTH_ERROR_NO_DEVICE, "libaccel is not installed");
}

static void it_is_listed_with_its_devices_or_its_problem(void **state) {
    berth_context *context = *state;
    context->visible_devices = "cpu,mirror,accel";
    const berth_device_list *before = NULL;
    const berth_device_list *after = NULL;
    EXPECT_OK(context, berth_context_devices(context, &before));
    berth_backend outside = mirror_backend();
    add(context, outside);
    outside.name = "accel";
    outside.count_devices = find_no_driver;
    add(context, outside);
    EXPECT_OK(context, berth_context_devices(context, &after));
    assert_int_equal(before->device_count, 1);
    assert_int_equal(after->device_count, 2);
    assert_string_equal(after->devices[1]->id, "mirror:0");
    const berth_device_info *info = NULL;
    EXPECT_FAILURE(context, berth_context_find_device(context, "accel", &info),
                   BERTH_ERROR_NO_DEVICE, "libaccel is not installed");
    EXPECT_FAILURE(context, berth_context_find_device(context, "mirrors", &info),
                   BERTH_ERROR_NO_DEVICE, "opencl, mirror, accel, or");
}

static void a_bad_backend_is_refused_and_each_is_released_once(void **state) {
    (void)state;
    berth_context *context = NULL;
    EXPECT_OK(NULL, berth_context_create(NULL, &context));
    berth_backend outside = mirror_backend();
    outside.release = count_release;
    releases = 0;
    static const char *const names[] = {NULL,  "",     "A",   "a:0", "a+b", "sixteen_letters_",
                                        "cpu", "auto", "host"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        outside.name = names[i];
        EXPECT_FAILURE(context, berth_context_add_backend(context, &outside), BERTH_ERROR_ARGUMENT,
                       "name");
    }
    char name[] = "a";
    outside.name = name;
    berth_backend lacking = outside;
    lacking.wait = NULL;
    EXPECT_FAILURE(context, berth_context_add_backend(context, &lacking), BERTH_ERROR_ARGUMENT,
                   "has no wait function");
    for (; name[0] < 'a' + 8; name[0]++) {
        add(context, outside);
    }
    EXPECT_FAILURE(context, berth_context_add_backend(context, &outside), BERTH_ERROR_UNSUPPORTED,
                   "no more than 8");
    assert_int_equal(releases, COUNT_OF(names) + 2);
    berth_context_destroy(context);
    assert_int_equal(releases, COUNT_OF(names) + 10);
}

static const char *wanted;

static berth_status ask_wrongly(void *opened, berth_context *context, const berth_node *node,
                                berth_kernel *kernel) {
    (void)opened;
    (void)context;
    if (strcmp(berth_node_op(node), "matmul") == 0) {
        kernel->scratch_bytes = wanted != NULL ? (int64_t)berth_node_number(node, wanted)
                                               : berth_node_input(node, 3).shape.rank;
    }
    return berth_node_part(node, 0) == NULL ? BERTH_OK : BERTH_ERROR_UNSUPPORTED;
}

static void asking_for_what_a_node_lacks_is_named(void **state) {
    berth_context *context = *state;
    berth_backend outside = mirror_backend();
    outside.choose_kernel = ask_wrongly;
    add(context, outside);
    static const char *const cases[][2] = {
        {"transposed", "at fault in choose_kernel: it asked a matmul op for \"transposed\""},
        {"transpose_a", "with berth_node_integer()"},
        {NULL, "for input 3, of 3"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        double loss = 0;
        wanted = cases[i][0];
        EXPECT_FAILURE(context, fit(context, "mirror", true, &loss), BERTH_ERROR_ARGUMENT,
                       cases[i][1]);
    }
}

static berth_status refuse_to_submit(void *opened, berth_context *context, void *recorded,
                                     int64_t repeats, bool timed, uint64_t number) {
    (void)opened;
    (void)context;
    (void)recorded;
    (void)repeats;
    (void)timed;
    (void)number;
    return BERTH_ERROR_ARGUMENT;
}

static void a_failure_in_its_queue_loses_the_device(void **state) {
    berth_context *context = *state;
    berth_backend outside = mirror_backend();
    outside.submit = refuse_to_submit;
    add(context, outside);
    double loss = 0;
    EXPECT_FAILURE(context, fit(context, "mirror", false, &loss), BERTH_ERROR_DEVICE,
                   "mirror:0: submit failed");
    EXPECT_OK(context, fit(context, "cpu", false, &loss));
}

static int failed_waits;

static berth_status fail_to_wait(void *opened, berth_context *context, uint64_t number,
                                 double seconds, bool *done) {
    (void)opened;
    (void)number;
    (void)seconds;
    *done = false;
    failed_waits++;
    return berth_context_fail(context, BERTH_ERROR_DEVICE, failed_waits == 1 ? "it hung" : "again");
}

/* A copy that ran later would touch memory that the caller has freed. */
static void a_lost_device_gets_its_last_wait_before_the_call_returns(void **state) {
    (void)state;
    berth_context *context = NULL;
    EXPECT_OK(NULL, berth_context_create(NULL, &context));
    berth_backend outside = mirror_backend();
    outside.wait = fail_to_wait;
    add(context, outside);
    berth_graph *graph = make_graph(context);
    berth_tensor *x = berth_graph_input(graph, "x", BERTH_FLOAT32, BERTH_SHAPE(1));
    berth_tensor *y = berth_op_relu(graph, x);
    berth_program *program = make_program(graph, &y, 1, "mirror");
    float value = 1;
    assert_true(berth_program_write(program, x, &value, sizeof value) ||
                berth_program_run(program, 1) ||
                berth_program_read(program, y, &value, sizeof value));
    EXPECT_TEXT(berth_error_message(context), "it hung");
    assert_int_equal(failed_waits, 2);
    berth_program_destroy(program);
    berth_graph_destroy(graph);
    berth_context_destroy(context);
    assert_int_equal(failed_waits, 2);
}

static char seen_parts[256];

static berth_status note_parts(void *opened, berth_context *context, const berth_node *node,
                               berth_kernel *kernel) {
    (void)opened;
    (void)context;
    (void)kernel;
    const berth_node *part = NULL;
    for (size_t p = 0; (part = berth_node_part(node, p)) != NULL; p++) {
        bt_text_append(seen_parts, sizeof seen_parts, "%s", berth_node_op(part));
        for (size_t i = 0; i < berth_node_input_count(part); i++) {
            bt_text_append(seen_parts, sizeof seen_parts, " %d",
                           (int)berth_node_part_input(node, p, i));
        }
        bt_text_append(seen_parts, sizeof seen_parts, "; ");
    }
    return berth_node_part(node, 0) == NULL ? BERTH_OK : BERTH_ERROR_UNSUPPORTED;
}

static void a_fused_op_shows_its_parts(void **state) {
    berth_context *context = *state;
    berth_backend outside = mirror_backend();
    outside.choose_kernel = note_parts;
    add(context, outside);
    berth_graph *graph = make_graph(context);
    berth_tensor *x = constant(graph, BERTH_SHAPE(1, 1), (const float[]){3});
    berth_tensor *other = constant(graph, BERTH_SHAPE(1, 1), (const float[]){2});
    float result = 0;
    compute(
        graph,
        berth_op_multiply(graph, other, berth_op_matmul(graph, x, x, NULL, BERTH_TRANSPOSE_NONE)),
        "mirror", &result);
    EXPECT_TEXT(seen_parts, "matmul 0 1; binary 2 -1; ");
    EXPECT_NEAR(result, 18, 0);
    assert_string_equal(berth_error_message(context), "");
    berth_graph_destroy(graph);
}

static berth_status give_no_number(void *opened, berth_context *context, void *recorded,
                                   double *seconds) {
    (void)opened;
    (void)context;
    (void)recorded;
    seconds[0] = NAN;
    return BERTH_OK;
}

static void a_time_that_is_no_number_stays_out_of_the_ledger(void **state) {
    berth_context *context = *state;
    berth_backend outside = mirror_backend();
    outside.read_timings = give_no_number;
    add(context, outside);
    double loss = 0;
    EXPECT_FAILURE(context, fit(context, "mirror", false, &loss), BERTH_ERROR_DEVICE,
                   "an op's time is negative, NaN");
}

static berth_status count_nine(void *user, berth_context *context, size_t *count) {
    (void)user;
    (void)context;
    *count = 9;
    return BERTH_OK;
}

static void keep_message(void *user, berth_log_level level, const char *message) {
    (void)level;
    bt_text_append(user, sizeof(short_text), "%s", message);
}

static void auto_names_the_devices_that_it_has_no_room_to_weigh(void **state) {
    berth_context *context = *state;
    short_text log = {""};
    context->visible_devices = "mirror";
    berth_backend outside = mirror_backend();
    outside.count_devices = count_nine;
    add(context, outside);
    EXPECT_OK(context, bt_discover_all(context));
    context->options.log = keep_message;
    context->options.log_user = log.text;
    device *found[MAX_PLACES];
    size_t count = 0;
    EXPECT_OK(context, bt_eligible_devices(context, BERTH_EFFORT_MEASURE, found, &count));
    context->options.log = NULL;
    assert_int_equal(count, 8);
    EXPECT_TEXT(log.text, "mirror:8 is left out");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CONTEXT_TEST(it_trains_as_the_cpu_does_alone_or_beside_it),
        CONTEXT_TEST(what_it_declines_is_an_error_unless_that_may_fall_back),
        CONTEXT_TEST(a_coarse_op_that_it_declines_is_spelled_in_simpler_ones),
        CONTEXT_TEST(spelling_an_op_survives_every_failed_allocation),
        CONTEXT_TEST(auto_weighs_it_if_it_is_hardware),
        CONTEXT_TEST(auto_chooses_it_when_there_is_nothing_better),
        CONTEXT_TEST(it_is_listed_with_its_devices_or_its_problem),
        cmocka_unit_test(a_bad_backend_is_refused_and_each_is_released_once),
        CONTEXT_TEST(asking_for_what_a_node_lacks_is_named),
        CONTEXT_TEST(a_failure_in_its_queue_loses_the_device),
        cmocka_unit_test(a_lost_device_gets_its_last_wait_before_the_call_returns),
        CONTEXT_TEST(a_fused_op_shows_its_parts),
        CONTEXT_TEST(a_time_that_is_no_number_stays_out_of_the_ledger),
        CONTEXT_TEST(auto_names_the_devices_that_it_has_no_room_to_weigh),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
