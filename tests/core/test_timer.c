/* The timer, on work whose times are scripted and a clock that only they advance. */
#include "core/measure/timer.h"
#include "support/support.h"

typedef struct {
    const double *seconds; /* Of a run, in each call in turn. The last serves all later ones. */
    size_t count;
    size_t calls;
    int64_t latest_runs;
    double now;
    double parts[2]; /* The first follows the script, and the second is steady. */
} script;

static double read_clock(void *user) {
    return ((const script *)user)->now;
}

static berth_status run_script(void *subject, int64_t runs) {
    script *self = subject;
    self->parts[0] = self->seconds[self->calls < self->count ? self->calls : self->count - 1];
    self->parts[1] = 1;
    self->now += self->parts[0] * (double)runs;
    self->latest_runs = runs;
    self->calls++;
    return BERTH_OK;
}

static void time_script(berth_context *context, script *work, timing_rule rule, bool by_part,
                        time_samples *times) {
    context->clock = (context_clock){read_clock, work};
    timer clock = {context, run_script, work, .parts = by_part ? work->parts : NULL,
                   .part_count = COUNT_OF(work->parts)};
    EXPECT_OK(context, bt_time(&clock, rule, times));
    context->clock = (context_clock){0};
}

static void a_window_that_comes_out_short_is_taken_again_with_more_runs(void **state) {
    script work = {(const double[]){0.25}, 1};
    time_samples times = {0};
    time_script(*state, &work, (timing_rule){3, 1, 100, .window_seconds = 2}, false, &times);
    assert_int_equal(work.calls, 1 + 3);
    assert_int_equal(work.latest_runs, 8);
    assert_int_equal(times.count, 3);
    assert_true(bt_median_time(times) == 0.25);
}

static void work_that_takes_no_time_gets_the_most_runs_and_ends(void **state) {
    script work = {(const double[]){0}, 1};
    time_samples times = {0};
    time_script(*state, &work, (timing_rule){1, 1, 100, .window_seconds = 2}, false, &times);
    assert_int_equal(work.latest_runs, 100);
    assert_true(bt_least_time(times) > 0);
}

static void slow_work_gets_as_few_windows_as_was_foretold(void **state) {
    const timing_rule rule = {5, 1, 100, .window_seconds = 1, .enough_seconds = 10};
    script work = {(const double[]){4}, 1};
    time_samples times = {0};
    time_script(*state, &work, rule, false, &times);
    assert_int_equal(times.count, 2);
    assert_true(bt_timing_seconds(rule, 4) == 2 * 4 + work.now);
}

static void every_part_is_timed_until_its_least_times_agree(void **state) {
    script work = {(const double[]){8, 1, 4, 1.25, 1.125}, 5};
    time_samples times[2] = {0};
    time_script(*state, &work, until_agreed(1), true, times);
    assert_int_equal(work.calls, 5);
    assert_true(bt_agreed_time(times[0]) == 1.125);
    assert_true(bt_agreed_time(times[1]) == 1);
}

static void times_that_never_agree_give_the_least(void **state) {
    script work = {(const double[]){1, 2}, 2};
    time_samples times = {0};
    time_script(*state, &work, until_agreed(1), false, &times);
    assert_int_equal(times.count, MAX_WINDOWS);
    assert_true(bt_agreed_time(times) == 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CONTEXT_TEST(a_window_that_comes_out_short_is_taken_again_with_more_runs),
        CONTEXT_TEST(work_that_takes_no_time_gets_the_most_runs_and_ends),
        CONTEXT_TEST(slow_work_gets_as_few_windows_as_was_foretold),
        CONTEXT_TEST(every_part_is_timed_until_its_least_times_agree),
        CONTEXT_TEST(times_that_never_agree_give_the_least),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
