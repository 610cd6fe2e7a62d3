/* Works out the figures of each result, and the crossovers of a sweep over batch sizes. */
#include "result.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "system.h"

double number_at(const json_t *object, const char *key) {
    const json_t *value = json_object_get(object, key);
    return json_is_number(value) ? json_number_value(value) : NAN;
}

const char *text_at(const json_t *object, const char *key) {
    const char *text = json_string_value(json_object_get(object, key));
    return text != NULL ? text : "";
}

bool same_series(const json_t *a, const json_t *b) {
    static const char *const keys[] = {"model", "task", "input_shape", "label"};
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        const json_t *own = json_object_get(a, keys[i]);
        const json_t *other = json_object_get(b, keys[i]);
        if (own != other && !json_equal(own, other)) {
            return false;
        }
    }
    return true;
}

static int by_value(const void *left, const void *right) {
    double a = *(const double *)left;
    double b = *(const double *)right;
    return (a > b) - (a < b);
}

double value_at_rank(double *values, size_t count, double rank) {
    if (count == 0) {
        return NAN;
    }
    qsort(values, count, sizeof(double), by_value);
    double index = rank * (double)(count - 1);
    return (values[(size_t)floor(index)] + values[(size_t)ceil(index)]) / 2;
}

/* The round at a place from 0, the fastest, to 1, the slowest; or NaN if there is a problem. */
static double round_ms_at(const candidate *self, double place) {
    size_t count = self != NULL && candidate_is_running(self) ? self->round_count : 0;
    double *sorted = count > 0 ? malloc(count * sizeof(double)) : NULL;
    if (sorted == NULL) {
        return NAN;
    }
    memcpy(sorted, self->round_ms, count * sizeof(double));
    double value = value_at_rank(sorted, count, place);
    free(sorted);
    return value;
}

static json_t *merged(json_t *object, json_t *more) {
    if (json_object_update_new(object, more) != 0) {
        json_decref(object);
        return NULL;
    }
    return object;
}

static json_t *identity_value(const candidate *self) {
    const bench_job *job = self->task.job;
    const bench_device *device = self->task.device;
    return json_pack(
        "{so ss ss ss sI ss sO sI sf so}", "model", text_value(job->model), "device",
        device != NULL ? device->id : "peer", "label", self->label, "kind",
        device != NULL ? device->kind : "peer", "batch_size", (json_int_t)job->batch_size, "task",
        self->task.settings->predict ? "predict" : "train", "input_shape", job->input_shape,
        "parameters", (json_int_t)job->parameters, "flops", job->flops, "problem",
        optional_text(candidate_is_running(self) ? NULL : self->problem));
}

static json_t *timing_value(const candidate *self, const candidate *baseline) {
    const bench_job *job = self->task.job;
    double step_ms = round_ms_at(self, 0.5);
    double rate = job->flops / (step_ms * 1e-3);
    double peak = self->task.device != NULL ? self->task.device->peak_flops : NAN;
    return json_pack("{so so so sI sI so so so so so}", "step_ms", number_value(step_ms),
                     "min_step_ms", number_value(round_ms_at(self, 0)), "max_step_ms",
                     number_value(round_ms_at(self, 1)), "rounds", (json_int_t)self->round_count,
                     "steps_per_round", (json_int_t)self->latest_steps, "samples_per_second",
                     number_value((double)job->batch_size / (step_ms * 1e-3)), "gflops",
                     number_value(rate * 1e-9), "peak_share", number_value(rate / peak), "speedup",
                     number_value(round_ms_at(baseline, 0.5) / step_ms), "slowdown",
                     number_value(step_ms / round_ms_at(self->control, 0.5)));
}

json_t *result_value(const candidate *self, const candidate *baseline) {
    json_t *resident =
        self->peak_resident_bytes > 0 ? json_integer(self->peak_resident_bytes) : json_null();
    json_t *value = merged(identity_value(self), timing_value(self, baseline));
    value = merged(
        value, json_pack("{ss so}", "baseline", baseline->label, "peak_resident_bytes", resident));
    return merged(value, json_incref(self->figures));
}

/* The series of the result at `first`, or null if that is not its first result, is the baseline's
 * or a variant's, or has one batch size. It is ahead from `faster_from` to the end of the sweep. */
static json_t *crossover_value(const json_t *results, size_t first) {
    const json_t *own = json_array_get(results, first);
    double smallest = INFINITY;
    double largest = 0;
    double last_loss = 0;
    double faster_from = INFINITY;
    for (size_t i = 0; i < json_array_size(results); i++) {
        const json_t *other = json_array_get(results, i);
        double size = number_at(other, "batch_size");
        if (same_series(own, other) && i < first) {
            return json_null();
        }
        if (same_series(own, other) && !isnan(number_at(other, "speedup"))) {
            smallest = fmin(smallest, size);
            largest = fmax(largest, size);
            last_loss = number_at(other, "speedup") <= 1 ? fmax(last_loss, size) : last_loss;
        }
    }
    for (size_t i = first; i < json_array_size(results); i++) {
        const json_t *other = json_array_get(results, i);
        double size = number_at(other, "batch_size");
        if (same_series(own, other) && number_at(other, "speedup") > 1 && size > last_loss) {
            faster_from = fmin(faster_from, size);
        }
    }
    const char *baseline = text_at(own, "baseline");
    if (smallest >= largest || strcmp(text_at(own, "label"), baseline) == 0 ||
        !isnan(number_at(own, "slowdown"))) {
        return json_null();
    }
    return json_pack("{ss ss ss so so}", "model", text_at(own, "model"), "label",
                     text_at(own, "label"), "baseline", baseline, "slower_at",
                     last_loss > 0 ? json_integer((json_int_t)last_loss) : json_null(),
                     "faster_from",
                     isfinite(faster_from) ? json_integer((json_int_t)faster_from) : json_null());
}

json_t *machine_value(const bench_plan *plan) {
    json_t *devices = json_object_get(plan->enumeration, "devices");
    for (size_t i = 0; i < plan->device_count; i++) {
        double peak = plan->devices[i].peak_flops;
        json_object_set_new(json_array_get(devices, i), "matmul_gflops",
                            number_value(peak > 0 ? peak * 1e-9 : NAN));
    }
    host_facts host = inspect_host();
    return json_pack("{ss so so so sI sO}", "berth", berth_version(), "system",
                     text_value(host.system), "release", text_value(host.release), "architecture",
                     text_value(host.architecture), "processors", (json_int_t)host.processors,
                     "devices", devices);
}

json_t *document_value(const bench_plan *plan, json_t *results) {
    json_t *crossovers = json_array();
    for (size_t i = 0; i < json_array_size(results); i++) {
        json_t *crossover = crossover_value(results, i);
        crossovers = json_is_null(crossover) ? crossovers : append_value(crossovers, crossover);
    }
    return json_pack("{so sO so}", "machine", machine_value(plan), "results", results, "crossovers",
                     crossovers);
}
