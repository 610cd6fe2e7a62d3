/* Steps that are cut across devices: by a fallback, or for a gain. */
#include "support/machine.h"

static sim_profile declining(op_kind kind) {
    sim_profile gpu = sim_discrete;
    gpu.unsupported = OP_BIT(kind);
    return gpu;
}

static berth_ledger *ledger_of(const test_job *job) {
    berth_ledger *book = NULL;
    EXPECT_OK(job->context, berth_ledger_create(job->context, &book));
    return book;
}

static const berth_op_record *find_op(const berth_ledger *book, const char *name) {
    const berth_op_record *found = NULL;
    for (size_t i = 0; i < book->op_count && found == NULL; i++) {
        found = strcmp(book->ops[i]->name, name) == 0 ? book->ops[i] : NULL;
    }
    EXPECT(found != NULL, "there is no op %s", name);
    return found;
}

static void a_named_device_that_declines_is_an_error_unless_fallback_is_allowed(void **state) {
    (void)state;
    test_machine *machine = machine_with(declining(OP_MAX_POOL));
    test_job job = job_start(machine, "cnn-small", 0);
    EXPECT_FAILURE(job.context, job_try(&job, "sim:0", 10), BERTH_ERROR_UNSUPPORTED,
                   "sim:0 cannot run max_pooling2d/max_pool");
    EXPECT_TEXT(berth_error_message(job.context), "allow fallback");

    EXPECT_OK(job.context, berth_model_set_fallback(job.model, true));
    assert_int_equal(job_run(&job, "sim:0", 10)->device_count, 2);
    EXPECT_TEXT(machine->log, "warning: sim:0 declines");
    berth_ledger *book = ledger_of(&job);
    assert_string_equal(find_op(book, "max_pooling2d/max_pool")->device, "cpu");
    EXPECT_TEXT(find_op(book, "max_pooling2d/max_pool")->reason, "sim:0 declines it");
    assert_string_equal(find_op(book, "conv2d/conv2d")->device, "sim:0");
    berth_transfer_record back = find_transfer(job.context, "max_pooling2d/max_pool", "cpu", "sim");
    assert_int_equal(back.count, 10);
    assert_true(back.seconds > 0);
    berth_ledger_destroy(book);
    job_stop(&job);
    machine_stop(machine);
}

static void a_weight_stays_with_its_gradient_and_its_update(void **state) {
    (void)state;
    test_machine *machine = machine_with(declining(OP_CONV_KERNEL_GRAD));
    test_job job = job_start(machine, "cnn-small", 0);
    EXPECT_OK(job.context, berth_model_set_fallback(job.model, true));
    job_run(&job, "sim:0", 10);
    berth_ledger *book = ledger_of(&job);
    assert_string_equal(find_op(book, "conv2d/kernel_update")->device, "cpu");
    assert_string_equal(find_op(book, "conv2d/conv2d")->device, "cpu");
    EXPECT_TEXT(find_op(book, "conv2d/conv2d")->reason,
                "its weights stay with conv2d/kernel_gradient");
    assert_string_equal(find_op(book, "dense/matmul")->device, "sim:0");
    assert_int_equal(find_transfer(job.context, "conv2d/kernel", "cpu", "sim").count, 0);
    berth_ledger_destroy(book);
    job_stop(&job);
    machine_stop(machine);
}

static void a_cheap_op_between_two_that_fall_back_goes_with_them(void **state) {
    (void)state;
    test_machine *machine = machine_with(declining(OP_SOFTMAX));
    berth_context *context = machine->context;
    berth_graph *graph = make_graph(context);
    berth_tensor *x = constant(graph, BERTH_SHAPE(256, 256), NULL);
    berth_tensor *y =
        berth_op_softmax(graph, berth_op_matmul(graph, x, x, NULL, BERTH_TRANSPOSE_NONE));
    y = berth_op_softmax(graph, berth_op_relu(graph, y));
    y = berth_op_matmul(graph, y, x, NULL, BERTH_TRANSPOSE_NONE);
    berth_program_options options = berth_program_defaults();
    options.device = "sim:0";
    options.allow_fallback = true;
    berth_program *program = NULL;
    EXPECT_OK(context, berth_program_create(graph, &y, 1, &options, &program));
    EXPECT_OK(context, berth_program_run(program, 1));
    berth_ledger *book = ledger_of(&(test_job){context});
    const char *const expected[] = {"sim:0", "cpu", "cpu", "cpu", "sim:0"};
    assert_int_equal(book->op_count, COUNT_OF(expected));
    for (size_t i = 0; i < COUNT_OF(expected); i++) {
        assert_string_equal(book->ops[i]->device, expected[i]);
    }
    EXPECT_TEXT(book->ops[2]->reason, "saves a transfer");
    berth_ledger_destroy(book);
    berth_program_destroy(program);
    berth_graph_destroy(graph);
    machine_stop(machine);
}

/* Two GPUs, of which one lacks convolutions and the other products, and no CPU. */
static berth_status train_on_two_halves(const char *second_card, size_t second_backend) {
    sim_machine parts = {&sim_cpu, {declining(OP_CONV), declining(OP_MATMUL)}, 2};
    parts.gpus[0].card = "first";
    parts.gpus[1].card = second_card;
    test_machine *machine = machine_start(parts, NULL);
    machine->context->visible_devices = "sim";
    device *second = NULL;
    EXPECT_OK(machine->context, bt_find_device(machine->context, "sim:1", &second));
    second->backend_index = second_backend;
    test_job job = job_start(machine, "cnn-small", 0);
    berth_status status = job_try(&job, "auto", 100);
    job_stop(&job);
    machine_stop(machine);
    return status;
}

static void two_routes_to_one_card_never_share_a_step(void **state) {
    (void)state;
    assert_int_equal(train_on_two_halves("second", OPENCL_BACKEND), BERTH_OK);
    assert_int_equal(train_on_two_halves("first", OPENCL_BACKEND), BERTH_ERROR_UNSUPPORTED);
}

static void an_unknown_card_is_another_only_if_one_api_lists_both(void **state) {
    (void)state;
    assert_int_equal(train_on_two_halves(NULL, VULKAN_BACKEND), BERTH_OK);
    assert_int_equal(train_on_two_halves(NULL, OPENCL_BACKEND), BERTH_ERROR_UNSUPPORTED);
}

static double loss_with(sim_profile gpu, size_t device_count) {
    test_machine *machine =
        machine_start((sim_machine){&sim_cpu, {gpu}, 1, .computes = true}, NULL);
    test_job job = {machine->context, create_workload(machine->context, find_workload("tabular")),
                    make_table(machine->context, 40, 120, 20), 16};
    EXPECT_OK(job.context, berth_model_set_fallback(job.model, true));
    const berth_history *history = job_run(&job, "sim:0", 9);
    assert_int_equal(history->device_count, device_count);
    double loss = history->epochs[history->epoch_count - 1]->values[0];
    job_stop(&job);
    machine_stop(machine);
    return loss;
}

static void a_fallback_changes_no_result_even_with_a_short_last_batch(void **state) {
    (void)state;
    double whole = loss_with(sim_discrete, 1);
    const op_kind kinds[] = {OP_DROPOUT, OP_UPDATE, OP_GATHER, OP_MATMUL, OP_ADVANCE, OP_BLEND};
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        double cut = loss_with(declining(kinds[i]), 2);
        EXPECT(whole > 0 && cut == whole, "without %s the loss is %.9g, not %.9g",
               bt_op_name(kinds[i]), cut, whole);
    }
}

static void what_a_pinned_device_declines_blames_the_pin(void **state) {
    (void)state;
    test_machine *machine = machine_with(declining(OP_MATMUL));
    test_job job = job_start(machine, "mlp-small", 0);
    EXPECT_OK(job.context, berth_model_pin(job.model, "dense", "sim:0"));
    for (int falls_back = 0; falls_back < 2; falls_back++) {
        EXPECT_OK(job.context, berth_model_set_fallback(job.model, falls_back));
        EXPECT_FAILURE(job.context, job_try(&job, "cpu", 1), BERTH_ERROR_UNSUPPORTED,
                       "move or remove the pin");
    }
    job_stop(&job);
    machine_stop(machine);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_named_device_that_declines_is_an_error_unless_fallback_is_allowed),
        cmocka_unit_test(a_weight_stays_with_its_gradient_and_its_update),
        cmocka_unit_test(a_cheap_op_between_two_that_fall_back_goes_with_them),
        cmocka_unit_test(two_routes_to_one_card_never_share_a_step),
        cmocka_unit_test(an_unknown_card_is_another_only_if_one_api_lists_both),
        cmocka_unit_test(a_fallback_changes_no_result_even_with_a_short_last_batch),
        cmocka_unit_test(what_a_pinned_device_declines_blames_the_pin),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
