/* Running a built case, and reaching its tensors. */
#ifndef BERTH_TESTS_CONFORMANCE_RUNNING_H
#define BERTH_TESTS_CONFORMANCE_RUNNING_H

#include "conformance/trial.h"
#include "core/runtime/program.h"

/* Sets the inputs, poisons the outputs so that one which is never written is seen, and runs. The
 * caller destroys the program. */
berth_program *run_trial(const trial *self, const char *device_name);

void write_tensor(berth_program *program, const berth_tensor *tensor, const void *data);

/* The caller frees the result. */
void *read_tensor(berth_program *program, const berth_tensor *tensor);

/* Marks the kinds of its ops that a device accepts, and those that it declines. Returns whether it
 * accepts any. */
bool note_acceptance(const trial *self, const char *device_name, bool accepted[OP_COUNT],
                     bool declined[OP_COUNT]);

#endif
