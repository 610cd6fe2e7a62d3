/* What a case's results are held against. */
#ifndef BERTH_TESTS_CONFORMANCE_CHECKS_H
#define BERTH_TESTS_CONFORMANCE_CHECKS_H

#include "conformance/kernel_sets.h"
#include "conformance/trial.h"

/* Runs it on a device and on the reference, and compares all that is observed. With
 * `every_candidate` it does so again until each op has had each kernel that a search could pick.
 * If there is a `set`, an op for which that has no kernel keeps its default: the others that it
 * could get belong to other sets. */
void check_against_reference(const trial *self, const char *device_name, bool every_candidate,
                             const kernel_set *set);

/* Compares the reference's gradients with central differences of its results. */
void check_against_differences(const trial *self);

#endif
