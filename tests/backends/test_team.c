/* The CPU's team of threads. */
#include <stdatomic.h>

#include "backends/cpu/team.h"
#include "base/os.h"
#include "support/support.h"

enum { MOST_ITEMS = 100, MOST_THREADS = 5 };

typedef struct {
    int64_t count;
    atomic_int runs[MOST_ITEMS];
    atomic_int finished;
    atomic_int clashes; /* Items that found their workspace in use. */
    atomic_bool others_came;
} tally;

static team *make_team(int threads) {
    team *made = NULL;
    bt_error error;
    assert_int_equal(bt_team_create(threads, sizeof(int64_t), &made, &error), BERTH_OK);
    return made;
}

static void count_item(const void *job, int64_t item, const team_member *member) {
    tally *self = (tally *)job;
    volatile int64_t *mark = member->workspace;
    *mark = item;
    atomic_fetch_add(&self->runs[item], 1);
    atomic_fetch_add(&self->clashes, *mark != item);
}

static void every_item_is_done_once_before_the_call_returns(void **state) {
    (void)state;
    enum { JOBS = 3000, JOBS_BETWEEN_SLEEPS = 1000 };
    for (int threads = 1; threads <= MOST_THREADS; threads++) {
        team *all = make_team(threads);
        for (int job = 0; job < JOBS; job++) {
            tally counts = {job * 7 % MOST_ITEMS};
            bt_team_run(all, counts.count, count_item, &counts);
            for (int item = 0; item < MOST_ITEMS; item++) {
                assert_int_equal(counts.runs[item], item < counts.count);
            }
            assert_int_equal(counts.clashes, 0);
            if (job % JOBS_BETWEEN_SLEEPS == 0) {
                bt_os_sleep(0.01);
            }
        }
        bt_team_destroy(all);
    }
}

/* The first item stands for a thread that has lost its core. It gives up after half a minute. */
static void stall_first_item(const void *job, int64_t item, const team_member *member) {
    (void)member;
    tally *self = (tally *)job;
    for (int wait = 0; item == 0 && self->finished < self->count - 1 && wait < 30000; wait++) {
        bt_os_sleep(1e-3);
    }
    if (item == 0) {
        self->others_came = self->finished == self->count - 1;
    }
    atomic_fetch_add(&self->finished, 1);
}

static void a_sleeping_thread_wakes_and_takes_the_items_of_one_that_is_stalled(void **state) {
    (void)state;
    team *all = make_team(2);
    bt_os_sleep(0.05);
    tally counts = {MOST_ITEMS};
    bt_team_run(all, counts.count, stall_first_item, &counts);
    assert_true(counts.others_came);
    bt_team_destroy(all);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_item_is_done_once_before_the_call_returns),
        cmocka_unit_test(a_sleeping_thread_wakes_and_takes_the_items_of_one_that_is_stalled),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
