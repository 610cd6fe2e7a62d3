/* Shares, choices and explanations for several simulated GPUs, in the simulator's virtual time. */
#include "support/machine.h"

enum { LONG_JOB = 100000, STEPS = 12 };

static sim_profile slowed(double speed, const char *card) {
    sim_profile gpu = sim_discrete;
    gpu.flops *= speed;
    gpu.memory_rate *= speed;
    gpu.card = card;
    return gpu;
}

static test_machine *start_pair(sim_profile second) {
    return machine_start((sim_machine){&sim_cpu, {slowed(1, "first"), second}, 2}, NULL);
}

/* The start of a job that is long enough to repay any trial. */
static const berth_history *begin_long_job(const test_job *job, const char *device_name) {
    return job_begin(job, device_name, LONG_JOB, STEPS);
}

static void unequal_gpus_work_at_once_with_shares_that_follow_their_speed(void **state) {
    (void)state;
    test_machine *machine = start_pair(slowed(0.4, "second"));
    test_job job = job_start(machine, "vgg13", 512);
    double summed = 1 / begin_long_job(&job, "sim:0")->step_seconds;
    summed += 1 / begin_long_job(&job, "sim:1")->step_seconds;
    const char *const names[] = {"sim:0+sim:1", "auto"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const berth_history *history = begin_long_job(&job, names[i]);
        assert_int_equal(history->device_count, 2);
        assert_string_equal(history->devices[1], "sim:1");
        EXPECT_NEAR((double)history->shares[1], 512 * 0.4 / 1.4, 15);
        EXPECT(1 / history->step_seconds >= 0.9 * summed, "%s reaches only %.3f of their sum",
               names[i], 1 / history->step_seconds / summed);
    }
    EXPECT_TEXT(berth_model_history(job.model)->reason, "on sim:0 alone (measured)");
    job_stop(&job);
    machine_stop(machine);
}

static void auto_adds_no_device_that_does_not_pay_or_is_the_same_card(void **state) {
    (void)state;
    const struct {
        const char *workload;
        int64_t batch_size;
        const char *card;
    } cases[] = {{"mlp-small", 0, "second"}, {"vgg13", 512, "first"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        test_machine *machine = start_pair(slowed(0.4, cases[i].card));
        test_job job = job_start(machine, cases[i].workload, cases[i].batch_size);
        const berth_history *history = begin_long_job(&job, "auto");
        assert_int_equal(history->device_count, 1);
        assert_null(history->shares);
        begin_long_job(&job, "sim:0+sim:1");
        assert_int_equal(strstr(machine->log, "are one card") != NULL, i == 1);
        job_stop(&job);
        machine_stop(machine);
    }
}

static void a_device_with_little_memory_gets_a_share_that_fits(void **state) {
    (void)state;
    sim_profile small = slowed(1, "second");
    small.memory_bytes = 450 << 20;
    test_machine *machine = start_pair(small);
    test_job job = job_start(machine, "vgg13", 512);
    const berth_history *history = begin_long_job(&job, "sim:0+sim:1");
    assert_int_equal(history->micro_batch_size, 512);
    EXPECT_BETWEEN(history->shares[1], 16, 200);
    job_stop(&job);
    machine_stop(machine);
}

static bool overlap(const berth_event *a, const berth_event *b) {
    return a->start < b->start + b->seconds && b->start < a->start + a->seconds;
}

static void the_ledger_and_the_trace_have_every_byte_and_wait(void **state) {
    (void)state;
    enum { WEIGHT_BYTES = 9570506 * 4, RUNS = 3 };
    test_machine *machine = start_pair(slowed(0.4, "second"));
    test_job job = job_start(machine, "vgg13", 512);
    EXPECT_OK(job.context, berth_context_set_tracing(job.context, true));
    job_run(&job, "sim:0@5+sim:1@2", RUNS);
    berth_ledger *book = NULL;
    EXPECT_OK(job.context, berth_ledger_create(job.context, &book));
    uint64_t crossed[2] = {0};
    for (size_t i = 0; i < book->transfer_count; i++) {
        const berth_transfer_record *row = book->transfers[i];
        if (strcmp(row->from, "host") != 0 && strcmp(row->to, "host") != 0) {
            assert_true(row->count == RUNS && row->seconds > 0);
            crossed[strcmp(row->to, "sim:0") == 0] += row->bytes;
        }
    }
    EXPECT_BETWEEN(crossed[0], RUNS * WEIGHT_BYTES, RUNS * (WEIGHT_BYTES + 64));
    EXPECT_BETWEEN(crossed[1], RUNS * WEIGHT_BYTES, RUNS * (WEIGHT_BYTES + 64));

    uint64_t traced = 0;
    size_t waits = 0;
    size_t sent_during_other_work = 0;
    for (size_t i = 0; i < book->event_count; i++) {
        const berth_event *event = book->events[i];
        waits += event->kind == BERTH_EVENT_PHASE && strstr(event->name, "wait for sim:") != NULL;
        if (event->kind != BERTH_EVENT_TRANSFER || strcmp(event->device, "sim:1") != 0) {
            continue;
        }
        traced += event->bytes;
        for (size_t other = 0; other < book->event_count; other++) {
            sent_during_other_work += book->events[other]->kind == BERTH_EVENT_STEPS &&
                                      overlap(event, book->events[other]);
        }
    }
    assert_int_equal(traced, crossed[1]);
    assert_true(waits >= RUNS && book->host_waits >= (int64_t)waits && sent_during_other_work > 0);
    berth_ledger_destroy(book);
    job_stop(&job);
    machine_stop(machine);
}

static const berth_sharing *offer_of(const berth_explanation *result, const char *extra) {
    for (size_t i = 0; i < result->sharing_count; i++) {
        if (strcmp(result->sharings[i]->extra, extra) == 0) {
            return result->sharings[i];
        }
    }
    stop_test(__FILE__, __LINE__, result->text);
}

static void explaining_says_what_a_further_device_gains_and_from_which_batch(void **state) {
    (void)state;
    test_machine *machine = start_pair(slowed(0.4, "second"));
    test_job job = job_start(machine, "vgg13", 512);
    berth_explain_options options = berth_explain_defaults();
    options.batch_size = 512;
    options.steps = LONG_JOB;
    const berth_explanation *result = NULL;
    EXPECT_OK(job.context, berth_model_explain(job.model, &options, &result));
    const berth_sharing offer = *offer_of(result, "sim:1");
    assert_string_equal(result->chosen->name, "sim:0+sim:1");
    assert_true(result->chosen->is_shared && result->chosen->step.source == BERTH_SOURCE_MEASURED);
    EXPECT_NEAR(offer.shared.seconds / result->chosen->step.seconds, 1, 0.1);
    EXPECT_TEXT(result->text, "Sharing sim:0's batch with sim:1");
    assert_int_equal(offer_of(result, "cpu")->pays_from, 0);
    job_stop(&job);

    /* A quarter of the size that is named does not pay, and twice that size does. */
    for (int pays = 0; pays < 2; pays++) {
        job = job_start(machine, "vgg13", pays ? offer.pays_from * 2 : offer.pays_from / 4);
        double alone = begin_long_job(&job, "sim:0")->step_seconds;
        assert_int_equal(alone >= 1.1 * begin_long_job(&job, "sim:0+sim:1")->step_seconds, pays);
        job_stop(&job);
    }
    machine_stop(machine);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(unequal_gpus_work_at_once_with_shares_that_follow_their_speed),
        cmocka_unit_test(auto_adds_no_device_that_does_not_pay_or_is_the_same_card),
        cmocka_unit_test(a_device_with_little_memory_gets_a_share_that_fits),
        cmocka_unit_test(the_ledger_and_the_trace_have_every_byte_and_wait),
        cmocka_unit_test(explaining_says_what_a_further_device_gains_and_from_which_batch),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
