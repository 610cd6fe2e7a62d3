/* The ledger's events: which there are, and how they lie in time. */
#include "core/device/context.h"
#include "support/samples.h"
#include "support/support.h"

/* A program with one op on `near`, and then two on `far`. */
static berth_program *make_chain(berth_context *context, const char *near, const char *far) {
    context->settings.switches.compiler =
        (compiler_overrides){.unrewritten = true, .unfused = true};
    berth_graph *graph = make_graph(context);
    berth_graph_set_layer(graph, "near");
    berth_tensor *ones = berth_op_fill(graph, BERTH_SHAPE(5), 1);
    berth_graph_set_layer(graph, "far");
    berth_tensor *result = berth_op_multiply(graph, berth_op_affine(graph, ones, 2, 1), ones);
    berth_graph_pin(graph, "far", far);
    berth_program *program = make_program(graph, &result, 1, near);
    berth_graph_destroy(graph);
    return program;
}

static berth_ledger *copy_ledger(berth_context *context) {
    berth_ledger *copy = NULL;
    EXPECT_OK(context, berth_ledger_create(context, &copy));
    return copy;
}

static size_t count_events(berth_context *context) {
    berth_ledger *copy = copy_ledger(context);
    size_t count = copy->event_count;
    berth_ledger_destroy(copy);
    return count;
}

static double end_of(const berth_event *event) {
    return event->start + event->seconds;
}

static bool holds(const berth_event *outer, const berth_event *inner) {
    return outer->start <= inner->start && end_of(inner) <= end_of(outer);
}

static const berth_event *find_event(const berth_ledger *copy, const char *name) {
    for (size_t i = 0; i < copy->event_count; i++) {
        if (strcmp(copy->events[i]->name, name) == 0) {
            return copy->events[i];
        }
    }
    stop_test(__FILE__, __LINE__, name);
}

static void events_are_kept_only_while_tracing_and_until_a_reset(void **state) {
    berth_context *context = *state;
    berth_program *program = make_chain(context, "cpu", "cpu");
    EXPECT_OK(context, berth_program_run(program, 1));
    assert_int_equal(count_events(context), 0);
    EXPECT_OK(context, berth_context_set_tracing(context, true));
    EXPECT_OK(context, berth_program_run(program, 1));
    EXPECT_OK(context, berth_context_set_tracing(context, false));
    EXPECT_OK(context, berth_program_run(program, 1));
    assert_int_equal(count_events(context), 4);

    EXPECT_OK(context, berth_context_set_tracing(context, true));
    berth_ledger *copy = copy_ledger(context);
    assert_true(copy->events[0]->start >= 0 && !copy->events[0]->warm_up);
    EXPECT_OK(context, berth_context_reset_ledger(context));
    assert_int_equal(count_events(context), 0);
    assert_string_equal(copy->events[0]->name, "near/fill");
    EXPECT_OK(context, berth_program_run(program, 1));
    assert_int_equal(count_events(context), 4);
    berth_ledger_destroy(copy);
    berth_program_destroy(program);
}

static void every_run_is_recorded_and_the_first_ones_hold_their_ops(void **state) {
    berth_context *context = *state;
    EXPECT_OK(context, berth_context_set_tracing(context, true));
    for (const char *const *name = test_backends; *name != NULL; name++) {
        berth_program *program = make_chain(context, *name, *name);
        EXPECT_OK(context, berth_context_reset_ledger(context));
        EXPECT_OK(context, berth_program_run(program, 100));
        berth_ledger *copy = copy_ledger(context);
        int64_t runs = 0;
        size_t first_op = 0;
        for (size_t i = 0; i < copy->event_count; i++) {
            const berth_event *event = copy->events[i];
            assert_int_equal(event->warm_up, runs == 0);
            assert_string_equal(event->device, copy->ops[0]->device);
            assert_true(i == 0 || end_of(copy->events[i - 1]) <= end_of(event));
            if (event->kind == BERTH_EVENT_OP) {
                assert_true(i == first_op || end_of(copy->events[i - 1]) == event->start);
                assert_string_equal(event->name, copy->ops[i - first_op]->name);
                assert_string_equal(event->detail, copy->ops[i - first_op]->kernel);
                continue;
            }
            assert_true(runs >= 16 || (i - first_op == 3 && event->runs == 1));
            for (; first_op < i; first_op++) {
                assert_true(holds(event, copy->events[first_op]));
            }
            first_op++;
            runs += event->runs;
        }
        assert_int_equal(runs, 100);
        berth_ledger_destroy(copy);
        berth_program_destroy(program);
    }
}

static void a_transfer_lies_between_the_runs_that_it_joins(void **state) {
    berth_context *context = *state;
    EXPECT_OK(context, berth_context_set_tracing(context, true));
    for (const char *const *name = test_backends; *name != NULL; name++) {
        berth_program *program = make_chain(context, "reference", *name);
        EXPECT_OK(context, berth_context_reset_ledger(context));
        EXPECT_OK(context, berth_program_run(program, 2));
        berth_ledger *copy = copy_ledger(context);
        assert_int_equal(copy->event_count, 2 * 6);
        for (size_t run = 0; run < 2; run++) {
            const berth_event *const *events = copy->events + run * 6;
            const berth_event *move = events[2];
            assert_int_equal(move->kind, BERTH_EVENT_TRANSFER);
            assert_string_equal(move->name, "near/fill");
            assert_string_equal(move->device, "reference");
            assert_string_equal(move->detail, events[5]->device);
            assert_int_equal(move->bytes, 5 * sizeof(float));
            assert_int_equal(move->warm_up, run == 0);
            assert_true(end_of(events[1]) <= move->start);
            assert_true(end_of(move) <= events[5]->start);
        }
        berth_ledger_destroy(copy);
        berth_program_destroy(program);
    }
}

static double read_clock(void *now) {
    return *(double *)now;
}

static void ops_are_shrunk_to_fit_their_run(void **state) {
    berth_context *context = *state;
    static double now = 50;
    context->clock = (context_clock){read_clock, &now};
    berth_program *program = make_chain(context, "cpu", "cpu");
    EXPECT_OK(context, berth_context_set_tracing(context, true));
    EXPECT_OK(context, berth_program_run(program, 1));
    berth_ledger *copy = copy_ledger(context);
    assert_true(copy->ops[0]->seconds > 0);
    assert_true(end_of(find_event(copy, "far/multiply")) == 0);
    berth_ledger_destroy(copy);
    berth_program_destroy(program);
}

static void a_phase_is_timed_from_the_start_of_the_trace(void **state) {
    berth_context *context = *state;
    static double now = 50;
    context->clock = (context_clock){read_clock, &now};
    EXPECT_OK(context, berth_context_set_tracing(context, true));
    now = 57;
    bt_trace_phase(context, 52, "phase %d", 1);
    bt_trace_phase(context, 40, "begun earlier");
    berth_ledger *copy = copy_ledger(context);
    assert_true(find_event(copy, "phase 1")->start == 2 && copy->events[0]->seconds == 5);
    assert_true(find_event(copy, "begun earlier")->start == 0 && copy->events[1]->seconds == 7);
    berth_ledger_destroy(copy);
}

static void a_fit_has_phases_that_hold_its_steps(void **state) {
    berth_context *context = *state;
    berth_model *model = berth_sequential(context, BERTH_SHAPE(6));
    berth_model_add(model, berth_dense(2, BERTH_LINEAR));
    berth_model_set_device(model, "cpu");
    berth_model_compile(model, berth_config_from_class("sgd"), berth_huber(1), NULL);
    samples data = make_table(context, 64, 6, 2);
    berth_fit_options options = berth_fit_defaults();
    options.epochs = 2;
    options.validation_split = 0.5;
    EXPECT_OK(context, berth_context_set_tracing(context, true));
    EXPECT_OK(context, berth_model_fit(model, data.dataset, &options));
    berth_ledger *copy = copy_ledger(context);
    const berth_event *epoch = find_event(copy, "epoch 1");
    assert_true(end_of(find_event(copy, "compile train")) <= epoch->start);
    assert_true(holds(epoch, find_event(copy, "train")));
    assert_true(holds(epoch, find_event(copy, "validate")));
    assert_true(holds(find_event(copy, "validate"), find_event(copy, "evaluate")));
    assert_true(end_of(epoch) <= find_event(copy, "epoch 2")->start);
    berth_ledger_destroy(copy);
    berth_model_destroy(model);
    free_samples(&data);
}

static void events_without_room_are_counted_and_fail_nothing(void **state) {
    berth_context *context = *state;
    berth_program *program = make_chain(context, "reference", "reference");
    EXPECT_OK(context, berth_context_set_tracing(context, true));
    failing_allocation = allocation_count + 1;
    bt_trace_phase(context, 0, "lost");
    failing_allocation = allocation_count + 1;
    EXPECT_OK(context, berth_program_run(program, 1));
    failing_allocation = 0;
    assert_int_equal(context->ledger.trace.dropped, 2);

    for (int i = 0; i < 200000; i++) {
        EXPECT_OK(context, berth_program_run(program, 1));
    }
    int64_t dropped = context->ledger.trace.dropped;
    bt_trace_phase(context, 0, "late");
    berth_ledger *copy = copy_ledger(context);
    assert_int_equal(copy->event_count, 200000);
    assert_int_equal(copy->dropped_events, dropped + 1);
    berth_ledger_destroy(copy);
    berth_program_destroy(program);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CONTEXT_TEST(events_are_kept_only_while_tracing_and_until_a_reset),
        CONTEXT_TEST(every_run_is_recorded_and_the_first_ones_hold_their_ops),
        CONTEXT_TEST(a_transfer_lies_between_the_runs_that_it_joins),
        CONTEXT_TEST(ops_are_shrunk_to_fit_their_run),
        CONTEXT_TEST(a_phase_is_timed_from_the_start_of_the_trace),
        CONTEXT_TEST(a_fit_has_phases_that_hold_its_steps),
        CONTEXT_TEST(events_without_room_are_counted_and_fail_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
