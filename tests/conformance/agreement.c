/* Checks a device's results against the reference's. */
#include "conformance/checks.h"
#include "conformance/running.h"
#include "core/device/kernel_choices.h"
#include "support/support.h"

/* Float sums of thousands of terms and a GPU's exp both stay within a few 1e-6. */
static const double backend_tolerance = 2e-5;

static void compare(const trial *self, berth_program *program, void *const *expected,
                    int candidate) {
    for (size_t i = 0; i < self->observed_count; i++) {
        const berth_tensor *tensor = self->observed[i];
        void *actual = read_tensor(program, tensor);
        if (tensor->type.dtype == BERTH_FLOAT32) {
            double error = relative_error(actual, expected[i], (size_t)type_count(&tensor->type));
            EXPECT(error <= backend_tolerance,
                   "%s: with candidate %d, %s differs from the reference by %g", self->spec->name,
                   candidate, tensor->name, error);
        } else {
            EXPECT(memcmp(actual, expected[i], (size_t)type_bytes(&tensor->type)) == 0,
                   "%s differs from the reference", tensor->name);
        }
        free(actual);
    }
}

/* Checks that a program has its ops' kernels of this number. Then it leaves word, as a search does,
 * that the next is the best of each op that has one, and the default of each other. */
static bool advance_choices(const berth_program *program, int candidate, const kernel_set *set) {
    bool more = false;
    for (size_t i = 0; i < program->plan.actions.count; i++) {
        const action *step = &program->plan.actions.items[i];
        if (step->node == NULL || step->kernel.alternatives == 0 ||
            (set != NULL && !kernel_set_holds(set, step->kernel.name))) {
            continue;
        }
        EXPECT(step->candidate == (candidate <= step->kernel.alternatives ? candidate : 0),
               "%s did not get its candidate %d", step->node->name, candidate);
        device *place = step->assignment->device;
        tuned_choice next = {step->kernel.problem,
                             candidate < step->kernel.alternatives ? candidate + 1 : 0};
        kernel_choice kernel;
        EXPECT_OK(program->context,
                  place->backend->choose_kernel(place->handle, &step->node->op, next.candidate,
                                                &kernel, &program->context->error));
        memcpy(next.name, kernel.name, sizeof next.name);
        bt_choice_remember(place, &next);
        more |= next.candidate > 0;
    }
    return more;
}

void check_against_reference(const trial *self, const char *device_name, bool every_candidate,
                             const kernel_set *set) {
    void *expected[MAX_OBSERVED] = {NULL};
    berth_program *program = run_trial(self, "reference");
    for (size_t i = 0; i < self->observed_count; i++) {
        expected[i] = read_tensor(program, self->observed[i]);
    }
    berth_program_destroy(program);

    bool more = true;
    for (int candidate = 0; more; candidate++) {
        program = run_trial(self, device_name);
        more = every_candidate && advance_choices(program, candidate, set);
        compare(self, program, expected, candidate);
        berth_program_destroy(program);
    }
    for (size_t i = 0; i < self->observed_count; i++) {
        free(expected[i]);
    }
}
