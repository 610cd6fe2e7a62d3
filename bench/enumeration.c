/* Has a child look at the devices and the models, and reads its answer into a plan. */
#include "enumeration.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "child.h"
#include "models.h"
#include "ops/ops.h"

/* Keras's. */
enum { DEFAULT_BATCH_SIZE = 32 };

typedef struct {
    const bench_settings *settings;
    berth_context *context;
    const berth_device_info *devices[MAX_DEVICES];
    size_t device_count;
    int64_t threads;
    json_t *jobs;
} enumeration;

static outcome add_device(enumeration *self, const berth_device_info *device) {
    for (size_t i = 0; i < self->device_count; i++) {
        if (self->devices[i] == device) {
            return EXIT_DONE;
        }
    }
    if (self->device_count == MAX_DEVICES) {
        return BAD_INPUT("at most %d devices can be compared at once", MAX_DEVICES);
    }
    self->devices[self->device_count++] = device;
    return EXIT_DONE;
}

static outcome add_listed_devices(enumeration *self, bool with_software) {
    const berth_device_list *list = NULL;
    STEP(check(self->context, berth_context_devices(self->context, &list)));
    for (size_t i = 0; i < list->device_count; i++) {
        if (with_software || list->devices[i]->kind != BERTH_DEVICE_SOFTWARE) {
            STEP(add_device(self, list->devices[i]));
        }
    }
    return EXIT_DONE;
}

/* "auto" is what BERTH_DEVICE names, or else the CPU and every real GPU. */
static outcome choose_devices(enumeration *self) {
    const word_list *names = &self->settings->devices;
    const berth_device_info *device = NULL;
    for (size_t i = 0; i < names->count; i++) {
        bool all = strcmp(names->items[i], "all") == 0;
        device = NULL;
        if (!all) {
            STEP(check(self->context,
                       berth_context_find_device(self->context, names->items[i], &device)));
        }
        STEP(device != NULL ? add_device(self, device) : add_listed_devices(self, all));
    }
    if (self->device_count == 0) {
        return BAD_INPUT("there is no device to time; see berth devices, or use --device all");
    }
    if (self->settings->peers.count > 0) {
        STEP(check(self->context, berth_context_find_device(self->context, "cpu", &device)));
        self->threads = device->threads;
    }
    return EXIT_DONE;
}

static int64_t default_batch_size(const bench_settings *settings, const char *name) {
    const workload *built_in = find_workload(name);
    if (settings->predict) {
        return 1;
    }
    return built_in != NULL ? built_in->batch_size : DEFAULT_BATCH_SIZE;
}

/* Sizes and FLOPs are the same everywhere, and opening a GPU here would warm its caches. */
static const char *device_for_summaries(const enumeration *self) {
    const berth_device_info *cpu = NULL;
    bool has_cpu = berth_context_find_device(self->context, "cpu", &cpu) == BERTH_OK;
    return has_cpu ? cpu->id : self->devices[0]->id;
}

static outcome add_jobs(enumeration *self, size_t index, berth_model **model) {
    const bench_settings *settings = self->settings;
    const char *name = settings->models.items[index];
    STEP(open_named_model(settings, self->context, name, model));
    berth_model_set_device(*model, device_for_summaries(self));
    berth_model_set_fallback(*model, true);
    for (size_t i = 0; i == 0 || i < settings->batch_size_count; i++) {
        int64_t batch_size = settings->batch_size_count > 0 ? settings->batch_sizes[i]
                                                            : default_batch_size(settings, name);
        const berth_summary *summary = NULL;
        STEP(check(self->context, berth_model_summary(*model, batch_size, &summary)));
        json_t *job = json_pack(
            "{sI sI sI sf so so}", "model", (json_int_t)index, "batch_size", (json_int_t)batch_size,
            "parameters", (json_int_t)summary->parameters, "flops", summary->flops, "input_shape",
            shape_value(berth_model_input_shape(*model, 0)), "products",
            settings->ops ? dense_products_value(*model, summary) : json_null());
        self->jobs = append_value(self->jobs, job);
    }
    return EXIT_DONE;
}

static outcome enumerate(enumeration *self) {
    const bench_settings *settings = self->settings;
    STEP(open_context(
        (context_request){settings->threads, .deterministic = true, .quiet = settings->quiet},
        &self->context));
    STEP(choose_devices(self));
    for (size_t i = 0; i < settings->models.count; i++) {
        berth_model *model = NULL;
        outcome result = add_jobs(self, i, &model);
        berth_model_destroy(model);
        STEP(result);
    }
    return child_reply(json_pack("{so sI sO}", "devices",
                                 devices_value(self->devices, self->device_count), "threads",
                                 (json_int_t)self->threads, "jobs", self->jobs));
}

outcome send_enumeration(const assignment *task) {
    enumeration self = {task->settings, .jobs = json_array()};
    outcome result = enumerate(&self);
    json_decref(self.jobs);
    berth_context_destroy(self.context);
    return result;
}

outcome make_plan(const bench_settings *settings, bench_plan *plan) {
    STEP(child_ask("looking at the devices and models", &(assignment){DO_ENUMERATE, settings},
                   INFINITY, &plan->enumeration));
    plan->threads = json_integer_value(json_object_get(plan->enumeration, "threads"));
    json_t *devices = json_object_get(plan->enumeration, "devices");
    for (; plan->device_count < json_array_size(devices); plan->device_count++) {
        bench_device *device = &plan->devices[plan->device_count];
        json_unpack(json_array_get(devices, plan->device_count), "{ss ss}", "id", &device->id,
                    "kind", &device->kind);
    }
    json_t *jobs = json_object_get(plan->enumeration, "jobs");
    plan->jobs = calloc(json_array_size(jobs) + 1, sizeof *plan->jobs);
    if (plan->jobs == NULL) {
        return FAILED("out of memory");
    }
    for (; plan->job_count < json_array_size(jobs); plan->job_count++) {
        json_t *job = json_array_get(jobs, plan->job_count);
        plan->jobs[plan->job_count] =
            (bench_job){settings->models.items[json_integer_value(json_object_get(job, "model"))],
                        json_integer_value(json_object_get(job, "batch_size")),
                        json_integer_value(json_object_get(job, "parameters")),
                        json_number_value(json_object_get(job, "flops")),
                        json_object_get(job, "input_shape"),
                        json_object_get(job, "products")};
    }
    return EXIT_DONE;
}

void free_plan(bench_plan *plan) {
    free(plan->jobs);
    json_decref(plan->enumeration);
}
