/* The reference backend, with the calls that concern kernels wrapped. */
#include "support/tunable.h"

#include <stdio.h>

#include "support/support.h"

/* The reference's handles leave no room for it. */
static tunable *current;

typedef struct {
    void *inner;
    double seconds;
    candidate_fault fault;
    float *result; /* Of the last product. */
} wrapped_segment;

static const backend *reference(void) {
    return bt_backends[REFERENCE_BACKEND].functions;
}

static berth_status choose_kernel(void *opened, const operation *op, int candidate,
                                  kernel_choice *choice, bt_error *error) {
    TRY(reference()->choose_kernel(opened, op, 0, choice, error));
    if (op->kind == OP_MATMUL) {
        matmul_sizes size = bt_matmul_sizes(op);
        choice->alternatives = TUNABLE_CANDIDATES - 1;
        choice->problem = bt_hash(HASH_START, &size, sizeof size);
        snprintf(choice->name, sizeof choice->name, "%s %d", current->family, candidate);
    }
    return BERTH_OK;
}

static berth_status create_segment(void *opened, const bound_operation *ops, size_t count,
                                   void **recorded, int64_t *dispatches, bt_error *error) {
    wrapped_segment *made = test_memory(1, sizeof *made);
    *recorded = made;
    for (const bound_operation *next = ops; next < ops + count; next++) {
        if (next->op->kind == OP_MATMUL) {
            current->compiled[next->candidate]++;
            made->seconds += current->seconds[next->candidate];
            made->fault = current->faults[next->candidate];
            made->result = (float *)((char *)next->outputs[0].buffer + next->outputs[0].offset);
        }
    }
    if (made->fault == CANDIDATE_UNCOMPILED) {
        return FAIL(error, BERTH_ERROR_DEVICE, "the compiler gave up");
    }
    return reference()->create_segment(opened, ops, count, &made->inner, dispatches, error);
}

static void destroy_segment(void *opened, void *recorded) {
    wrapped_segment *old = recorded;
    if (old->inner != NULL) {
        reference()->destroy_segment(opened, old->inner);
    }
    free(old);
}

static berth_status submit(void *opened, void *recorded, int repeats, bool timed, ticket number,
                           bt_error *error) {
    const wrapped_segment *run = recorded;
    current->now += run->seconds * repeats;
    if (run->fault == CANDIDATE_FATAL) {
        return FAIL(error, BERTH_ERROR_DEVICE, "the device hung");
    }
    if (run->fault != CANDIDATE_IDLE) {
        TRY(reference()->submit(opened, run->inner, repeats, timed, number, error));
    }
    if (run->fault == CANDIDATE_WRONG) {
        *run->result *= 1.01F;
    }
    return BERTH_OK;
}

static berth_status read_timings(void *opened, void *recorded, double *seconds, bt_error *error) {
    return reference()->read_timings(opened, ((wrapped_segment *)recorded)->inner, seconds, error);
}

static double read_clock(void *user) {
    return ((const tunable *)user)->now;
}

static void keep_message(void *user, berth_log_level level, const char *message) {
    (void)level;
    tunable *self = user;
    bt_text_append(self->log, sizeof self->log, "%s\n", message);
}

void tunable_start(tunable *self, berth_context_options options) {
    static backend functions;
    functions = *reference();
    functions.choose_kernel = choose_kernel;
    functions.create_segment = create_segment;
    functions.destroy_segment = destroy_segment;
    functions.submit = submit;
    functions.read_timings = read_timings;
    current = self;
    options.log = keep_message;
    options.log_user = self;
    EXPECT_OK(NULL, berth_context_create(&options, &self->context));
    self->context->backends[VULKAN_BACKEND] =
        (backend_entry){"tunable", &functions, .numbered = true, .listed = true};
    self->context->backends[OPENCL_BACKEND].functions = NULL;
    self->context->settings.simulation = self;
    self->context->clock = (context_clock){read_clock, self};
}
