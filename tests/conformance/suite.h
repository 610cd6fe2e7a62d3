/* Runs groups of cases under cmocka. */
#ifndef BERTH_TESTS_CONFORMANCE_SUITE_H
#define BERTH_TESTS_CONFORMANCE_SUITE_H

#include "conformance/kernel_sets.h"

typedef struct {
    const char *title;
    const char *device; /* NULL to check the reference's gradients against differences. */
    test_switches switches;
    bool small_only;       /* Only the cases that suit a simulator. */
    bool isolated;         /* Each case in a context of its own. */
    bool products_only;    /* A group of all the cases ends by checking that it reached every op. */
    bool every_candidate;  /* Each kernel that the tuner could choose, and not only the default. */
    const kernel_set *set; /* If not NULL, those are only the ones that it holds. */
    bool may_decline;      /* Whether what the device declines runs on the CPU, and is listed. */
    berth_status (*add_backend)(berth_context *context); /* For one from outside, or NULL. */
    int stride; /* If it is over 1, only every such case, from `first`. */
    int first;
} case_group;

/* From now on run_group runs only the groups of this title. */
void select_groups(const char *title);

/* Whether a title was selected that no group has had. */
bool selected_groups_are_missing(void);

/* Returns the number of failures, as run_random does. */
int run_group(case_group group);

/* Seeded random products and convolutions, that many for each of a few sizes of team. */
int run_random(case_group group, int cases_a_team);

#endif
