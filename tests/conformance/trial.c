/* Builds a case, runs it, and checks it against the reference and against finite differences. */
#include "conformance/trial.h"

#include "core/program.h"
#include "core/tuning/choices.h"
#include "support/support.h"

/* Float sums of thousands of terms and a GPU's exp both stay within a few 1e-6. */
static const double backend_tolerance = 2e-5;

/* A central difference of this step has a truncation error near 1e-5 and a rounding error near
 * 1e-4 of the gradient's norm. The step is less than half of any gap to a kink. */
static const float difference_step = 1.0F / 256;
static const double difference_tolerance = 2e-3;

enum { DIRECTIONS = 3, SMALL_ELEMENTS = 2500 };

static float draw_float(const input_spec *spec, uint64_t *state, uint32_t index, uint32_t count) {
    float side = random_bits(state) % 2 == 0 ? 1 : -1;
    float smooth =
        side * (random_between(state, 0.02F, 0.48F) + (float)(random_bits(state) % 2) / 2);
    switch (spec->fill) {
    case FILL_WIDE:
        return smooth + side * (float)(random_bits(state) % 8);
    case FILL_BETWEEN:
        return random_between(state, (float)spec->low, (float)spec->high);
    case FILL_HALVES:
        return (float)spec->low +
               (float)(random_bits(state) % (uint32_t)(2 * (spec->high - spec->low))) / 2;
    case FILL_POSITIVE:
        return random_between(state, 0.5F, 1.5F);
    case FILL_DISTINCT:
        return 0.01F * ((float)shuffled_row(1, 0, count, index) - (float)count / 2);
    case FILL_TIED:
        return (float)(random_bits(state) % 3);
    case FILL_HUGE:
        return random_between(state, -200, 200);
    case FILL_OFFSET:
        return 100 + smooth;
    case FILL_WITH_NAN:
        return index % 11 == 4 ? NAN : smooth;
    default:
        return smooth;
    }
}

static void *draw_input(const input_spec *spec, uint64_t *state) {
    uint32_t count = (uint32_t)berth_shape_count(spec->shape);
    void *data = test_memory(count, berth_dtype_size(spec->dtype));
    for (uint32_t i = 0; i < count; i++) {
        if (spec->dtype == BERTH_FLOAT32) {
            ((float *)data)[i] = draw_float(spec, state, i, count);
        } else if (spec->fill == FILL_COUNTER) {
            ((int32_t *)data)[i] = i == 0 ? spec->low : spec->high;
        } else if (spec->fill == FILL_TENS) {
            ((int32_t *)data)[i] = spec->low + 10 * (int32_t)i;
        } else if (spec->dtype == BERTH_UINT8) {
            ((uint8_t *)data)[i] = (uint8_t)random_bits(state);
        } else {
            ((int32_t *)data)[i] =
                spec->low + (int32_t)(random_bits(state) % (uint32_t)(spec->high - spec->low));
        }
    }
    return data;
}

static void observe(trial *self, berth_tensor *tensor) {
    self->observed[self->observed_count++] = tensor;
}

static void add_gradients(trial *self, uint64_t *state) {
    berth_tensor *seeds[MAX_OUTPUTS] = {NULL};
    size_t result_count = 0;
    for (; result_count < MAX_OUTPUTS && self->results[result_count] != NULL; result_count++) {
        const tensor_type *type = &self->results[result_count]->type;
        float *seed = self->seed_data[result_count] =
            test_memory((size_t)type_count(type), sizeof(float));
        for (int64_t i = 0; i < type_count(type); i++) {
            seed[i] = random_between(state, -0.5F, 1.5F);
        }
        seeds[result_count] = constant(self->graph, type->shape, seed);
    }
    berth_tensor *floats[MAX_INPUTS];
    berth_tensor *gradients[MAX_INPUTS];
    size_t count = 0;
    for (int i = 0; self->inputs[i] != NULL; i++) {
        if (self->inputs[i]->type.dtype == BERTH_FLOAT32) {
            floats[count++] = self->inputs[i];
        }
    }
    EXPECT_OK(self->graph->context, bt_graph_backpropagate(self->graph, self->results, seeds,
                                                           result_count, floats, count, gradients));
    for (int i = 0, next = 0; self->inputs[i] != NULL; i++) {
        if (self->inputs[i]->type.dtype == BERTH_FLOAT32) {
            self->gradients[i] = gradients[next++];
            observe(self, self->gradients[i]);
        }
    }
}

void open_trial(trial *self, berth_context *context, const test_case *spec) {
    *self = (trial){.spec = spec, .graph = make_graph(context)};
    /* Seeded by its name, so that adding a case leaves the others' data alone. */
    uint64_t state = 0;
    for (const char *letter = spec->name; *letter != '\0'; letter++) {
        state = state * 131 + (uint64_t)*letter;
    }
    for (int i = 0; i < MAX_INPUTS && spec->inputs[i].dtype != 0; i++) {
        const input_spec *input = &spec->inputs[i];
        const char name[] = {'i', 'n', (char)('0' + i), '\0'};
        self->input_data[i] = draw_input(input, &state);
        berth_variable *variable = make_variable(context, name, input->dtype, input->shape, NULL);
        self->inputs[i] = berth_graph_variable(self->graph, variable);
        berth_variable_destroy(variable);
        observe(self, self->inputs[i]);
    }
    spec->build(spec, self->graph, self->inputs, self->results);
    EXPECT_OK(context, berth_graph_status(self->graph));
    for (int i = 0; self->results[i] != NULL; i++) {
        observe(self, self->results[i]);
    }
    if (spec->check != CHECK_FORWARD) {
        add_gradients(self, &state);
    }
}

void close_trial(trial *self) {
    berth_graph_destroy(self->graph);
    for (int i = 0; i < MAX_INPUTS; i++) {
        free(self->input_data[i]);
    }
    for (int i = 0; i < MAX_OUTPUTS; i++) {
        free(self->seed_data[i]);
    }
    *self = (trial){0};
}

bool is_small_trial(const trial *self) {
    bool small = true;
    for (size_t i = 0; i < self->observed_count; i++) {
        small &= type_count(&self->observed[i]->type) <= SMALL_ELEMENTS;
    }
    return small;
}

static void write_tensor(berth_program *program, const berth_tensor *tensor, const void *data) {
    EXPECT_OK(program->context, berth_variable_write(program_variable(program, tensor->storage),
                                                     data, (size_t)type_bytes(&tensor->type)));
}

static void *read_tensor(berth_program *program, const berth_tensor *tensor) {
    size_t bytes = (size_t)type_bytes(&tensor->type);
    void *data = test_memory(bytes, 1);
    EXPECT_OK(program->context, berth_program_read(program, tensor, data, bytes));
    return data;
}

/* A fallback would keep together all ops that read one variable, and so would take some from the
 * device that it accepts. Here each goes by itself. */
static berth_program *compile_trial(const trial *self, const char *device_name) {
    if (!self->may_decline) {
        return make_program(self->graph, self->observed, self->observed_count, device_name);
    }
    berth_context *context = self->graph->context;
    site home = {0};
    device *cpu = NULL;
    EXPECT_OK(context, bt_find_device(context, "cpu", &cpu));
    EXPECT_OK(context, bt_find_device(context, device_name, &home.device));
    EXPECT_OK(context, bt_device_open(home.device));
    device **placed = test_memory(self->graph->nodes.count, sizeof(device *));
    for (size_t n = 0; n < self->graph->nodes.count; n++) {
        const operation *op = &self->graph->nodes.items[n]->op;
        kernel_choice choice;
        int candidate = 0;
        bool declines =
            op->kind != OP_RESHAPE &&
            bt_choose_kernel(home.device, op, &choice, &candidate) == BERTH_ERROR_UNSUPPORTED;
        placed[n] = declines ? cpu : home.device;
    }
    const plan_request request = {self->graph, self->observed, self->observed_count, .home = &home,
                                  .placed = placed};
    berth_program *program = NULL;
    EXPECT_OK(context, bt_program_create(&request, &program));
    free(placed);
    return program;
}

bool note_acceptance(const trial *self, const char *device_name, bool accepted[OP_COUNT],
                     bool declined[OP_COUNT]) {
    berth_program *program = compile_trial(self, device_name);
    bool accepts_any = false;
    for (size_t i = 0; i < program->plan.actions.count; i++) {
        const action *step = &program->plan.actions.items[i];
        if (step->node != NULL) {
            bool accepts = step->site->device == program->plan.home.device;
            (accepts ? accepted : declined)[step->node->op.kind] = true;
            accepts_any |= accepts;
        }
    }
    berth_program_destroy(program);
    return accepts_any;
}

/* Sets the inputs, poisons the outputs so that one which is never written is seen, and runs. */
static berth_program *run_trial(const trial *self, const char *device_name) {
    berth_program *program = compile_trial(self, device_name);
    for (size_t i = 0; i < self->observed_count; i++) {
        const berth_tensor *tensor = self->observed[i];
        if (tensor->storage->producer != NULL) {
            size_t bytes = (size_t)type_bytes(&tensor->type);
            void *poison = memset(test_memory(bytes, 1), 0x7E, bytes);
            write_tensor(program, tensor, poison);
            EXPECT_OK(
                program->context,
                bt_variable_fetch(program_variable(program, tensor->storage),
                                  program->plan.sites[tensor->storage->producer->index]->device));
            free(poison);
        }
    }
    for (int i = 0; self->inputs[i] != NULL; i++) {
        write_tensor(program, self->inputs[i], self->input_data[i]);
    }
    EXPECT_OK(program->context, berth_program_run(program, 1));
    return program;
}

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
static bool advance_choices(const berth_program *program, int candidate) {
    bool more = false;
    for (size_t i = 0; i < program->plan.actions.count; i++) {
        const action *step = &program->plan.actions.items[i];
        if (step->node == NULL || step->kernel.alternatives == 0) {
            continue;
        }
        EXPECT(step->candidate == (candidate <= step->kernel.alternatives ? candidate : 0),
               "%s did not get its candidate %d", step->node->name, candidate);
        device *place = step->site->device;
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

void check_against_reference(const trial *self, const char *device_name, bool every_candidate) {
    void *expected[MAX_OBSERVED] = {NULL};
    berth_program *program = run_trial(self, "reference");
    for (size_t i = 0; i < self->observed_count; i++) {
        expected[i] = read_tensor(program, self->observed[i]);
    }
    berth_program_destroy(program);

    bool more = true;
    for (int candidate = 0; more; candidate++) {
        program = run_trial(self, device_name);
        more = every_candidate && advance_choices(program, candidate);
        compare(self, program, expected, candidate);
        berth_program_destroy(program);
    }
    for (size_t i = 0; i < self->observed_count; i++) {
        free(expected[i]);
    }
}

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
    berth_program *forward =
        make_program(self->graph, self->results, self->results[1] == NULL ? 1 : 2, "reference");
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
