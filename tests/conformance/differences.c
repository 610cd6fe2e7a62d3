/* Checks the reference's gradients against finite differences. */
#include "conformance/checks.h"
#include "conformance/running.h"
#include "support/support.h"

/* A central difference of this step has a truncation error near 1e-5 and a rounding error near
 * 1e-4 of the gradient's norm. The step is less than half of any gap to a kink. */
static const float difference_step = 1.0F / 256;
static const double difference_tolerance = 2e-3;

enum { DIRECTIONS = 3 };

/* The sum of the results, weighted by their seeds, with one input set to `values`. */
static double weighted_results(const trial *self, berth_program *forward, int input,
                               const float *values) {
    write_tensor(forward, self->inputs[input], values);
    EXPECT_OK(forward->context, berth_program_run(forward, 1));
    double sum = 0;
    for (int r = 0; r < MAX_OUTPUTS && self->results[r] != NULL; r++) {
        float *result = read_tensor(forward, self->results[r]);
        int64_t count = type_count(&self->results[r]->type);
        for (int64_t i = 0; i < count; i++) {
            sum += (double)result[i] * self->seed_data[r][i];
        }
        free(result);
    }
    return sum;
}

/* Along a random direction of +-1, an error in the gradient shows in proportion to its norm. */
static void check_direction(const trial *self, berth_program *forward, int input,
                            const float *gradient, uint64_t state) {
    size_t count = (size_t)type_count(&self->inputs[input]->type);
    const float *centre = self->input_data[input];
    float *ahead = test_memory(count, sizeof(float));
    float *behind = test_memory(count, sizeof(float));
    double predicted = 0;
    double squares = 0;
    for (size_t i = 0; i < count; i++) {
        float change = random_bits(&state) % 2 == 0 ? difference_step : -difference_step;
        ahead[i] = centre[i] + change;
        behind[i] = centre[i] - change;
        predicted += gradient[i] * ((double)ahead[i] - behind[i]);
        squares += (double)gradient[i] * gradient[i];
    }
    double measured = weighted_results(self, forward, input, ahead) -
                      weighted_results(self, forward, input, behind);
    write_tensor(forward, self->inputs[input], centre);
    free(ahead);
    free(behind);
    EXPECT(fabs(measured - predicted) <= difference_tolerance * 2 * difference_step * sqrt(squares),
           "the gradient of input %d predicts a change of %g, but the results changed by %g", input,
           predicted, measured);
}

void check_against_differences(const trial *self) {
    berth_program *backward = run_trial(self, "reference");
    size_t result_count = 0;
    while (result_count < MAX_OUTPUTS && self->results[result_count] != NULL) {
        result_count++;
    }
    berth_program *forward = make_program(self->graph, self->results, result_count, "reference");
    for (int input = 0; input < MAX_INPUTS; input++) {
        float *gradient =
            self->gradients[input] == NULL ? NULL : read_tensor(backward, self->gradients[input]);
        for (uint64_t direction = 0; gradient != NULL && direction < DIRECTIONS; direction++) {
            check_direction(self, forward, input, gradient, direction);
        }
        free(gradient);
    }
    berth_program_destroy(forward);
    berth_program_destroy(backward);
}
