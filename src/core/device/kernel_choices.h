/* Which of a device's kernels an op gets: its default, unless a search has found a faster one. */
#ifndef BERTH_CORE_DEVICE_KERNEL_CHOICES_H
#define BERTH_CORE_DEVICE_KERNEL_CHOICES_H

#include "core/device/device.h"

/* What searches have found for one problem. Plain data, so that it can be cached. */
typedef struct tuned_choice {
    uint64_t problem;
    int32_t candidate;
    int32_t tried; /* The alternatives from 1 to this. */
    int64_t rejected;
    double default_seconds; /* Both are 0 until it has been timed. */
    double seconds;
    char name[KERNEL_NAME_BYTES]; /* The candidate's, to see that its number still means that. */
} tuned_choice;

/* From the context, or else from the cache. With neither, it is the default and untried. */
tuned_choice bt_choice_recall(device *place, uint64_t problem);

/* Whether choices outlast the context. */
bool bt_choices_are_cached(const device *place);

void bt_choice_remember(device *place, const tuned_choice *choice);

/* Replaces the device's default for an op by the kernel that a search found faster, if there is
 * one. Returns the number of the candidate that `choice` then is. */
int bt_take_tuned_kernel(device *place, const operation *op, kernel_choice *choice);

/* Asks an open device how it will run an op. It fails as the backend's choose_kernel() does. */
berth_status bt_choose_kernel(device *place, const operation *op, kernel_choice *choice,
                              int *candidate);

#endif
