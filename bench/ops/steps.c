/* Takes each op's time in a training step from the ledger. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "child.h"
#include "models.h"
#include "ops/ops.h"
#include "random_data.h"
#include "result.h"

/* The ledger drops the time of a first run once it has a second. */
enum { FEWEST_ROUND_STEPS = 2 };

typedef struct {
    const assignment *request;
    berth_context *context;
    berth_model *model;
    random_data data;
    berth_ledger **rounds;
    size_t round_count;
} profile;

static outcome fit(const profile *self, int64_t steps) {
    berth_fit_options options = berth_fit_defaults();
    options.epochs = INT64_MAX;
    options.batch_size = self->request->job->batch_size;
    options.max_steps = steps;
    return check(self->context, berth_model_fit(self->model, self->data.dataset, &options));
}

/* After the first, a round is begun only if it would leave half of the time limit. */
static outcome take_rounds(profile *self) {
    const bench_settings *settings = self->request->settings;
    double deadline = bt_os_now() + settings->limit_seconds / 2;
    STEP(fit(self, FEWEST_ROUND_STEPS));
    while (self->round_count < (size_t)settings->rounds) {
        double step_seconds = berth_model_history(self->model)->step_seconds;
        double steps = fmax(ROUND_SECONDS / fmax(step_seconds, 1e-6), FEWEST_ROUND_STEPS);
        if (self->round_count > 0 && bt_os_now() + steps * step_seconds > deadline) {
            break;
        }
        STEP(check(self->context, berth_context_reset_ledger(self->context)));
        STEP(fit(self, (int64_t)steps));
        STEP(check(self->context,
                   berth_ledger_create(self->context, &self->rounds[self->round_count++])));
    }
    return EXIT_DONE;
}

/* The median over the rounds of an op's time, or NaN. */
static double op_seconds(const profile *self, const berth_op_record *op) {
    double seconds[MAX_ROUNDS];
    size_t count = 0;
    for (size_t round = 0; round < self->round_count; round++) {
        const berth_ledger *ledger = self->rounds[round];
        for (size_t i = 0; i < ledger->op_count; i++) {
            const berth_op_record *other = ledger->ops[i];
            if (other->samples > 0 && strcmp(other->program, op->program) == 0 &&
                strcmp(other->name, op->name) == 0) {
                seconds[count++] = other->seconds;
                break;
            }
        }
    }
    return value_at_rank(seconds, count, 0.5);
}

static json_t *op_value(const profile *self, const berth_op_record *op) {
    const bench_job *job = self->request->job;
    double seconds = op_seconds(self, op);
    return json_pack(
        "{so sI ss so so so ss sf sf so so so sI}", "model", text_value(job->model), "batch_size",
        (json_int_t)job->batch_size, "device", op->device, "name", text_value(op->name), "op",
        text_value(op->op), "kernel", text_value(op->kernel), "clock", op->clock, "flops",
        op->flops, "bytes", op->bytes, "ms", number_value(seconds * 1e3), "gflops",
        number_value(op->flops / seconds * 1e-9), "gigabytes_per_second",
        number_value(op->bytes / seconds * 1e-9), "rounds", (json_int_t)self->round_count);
}

static outcome take_profile(profile *self) {
    const bench_settings *settings = self->request->settings;
    const bench_job *job = self->request->job;
    STEP(self->rounds != NULL ? EXIT_DONE : FAILED("out of memory"));
    STEP(open_context(
        (context_request){settings->threads, .quiet = true, .memory_limit = settings->memory_limit},
        &self->context));
    STEP(open_named_model(settings, self->context, job->model, &self->model));
    STEP(make_random_data(&self->data, self->context, find_workload(job->model), self->model,
                          job->batch_size));
    STEP(check(self->context, berth_model_set_device(self->model, self->request->device->id)));
    STEP(tune_if_asked(settings, self->context, self->model, job->batch_size));
    STEP(take_rounds(self));
    json_t *rows = json_array();
    const berth_ledger *first = self->rounds[0];
    for (size_t i = 0; i < first->op_count; i++) {
        if (first->ops[i]->runs > 0) {
            rows = append_value(rows, op_value(self, first->ops[i]));
        }
    }
    return child_reply(rows);
}

outcome send_profile(const assignment *task) {
    profile self = {task, .rounds = calloc(MAX_ROUNDS, sizeof(berth_ledger *))};
    outcome result = take_profile(&self);
    for (size_t i = 0; i < self.round_count; i++) {
        berth_ledger_destroy(self.rounds[i]);
    }
    free(self.rounds);
    berth_model_destroy(self.model);
    free_random_data(&self.data);
    berth_context_destroy(self.context);
    return result;
}

outcome time_step_ops(const bench_settings *settings, const bench_job *job,
                      const bench_device *device, json_t *rows) {
    char activity[256];
    snprintf(activity, sizeof activity, "timing the ops of %.160s on %s", job->model, device->id);
    json_t *answer = NULL;
    STEP(child_ask(activity, &(assignment){DO_PROFILE, settings, job, device},
                   settings->limit_seconds + settings->tune_seconds + COMPILING_SECONDS, &answer));
    int status = json_array_extend(rows, answer);
    json_decref(answer);
    return status == 0 ? EXIT_DONE : FAILED("out of memory");
}
