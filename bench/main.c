/* berth-bench: the time of a training step on each device, side by side. */
#include <inttypes.h>

#include "benchmark.h"
#include "cli/common/system.h"
#include "cli/common/workloads.h"
#include "comparison.h"
#include "enumeration.h"
#include "files.h"
#include "ops/ops.h"
#include "options.h"
#include "peak.h"
#include "report.h"
#include "result.h"
#include "system.h"

/* A run that is expected to take this long says so first. */
static const double long_run_seconds = 60;

typedef struct {
    bench_options options;
    bench_plan plan;
    json_t *results;
    json_t *document;
    json_t *old_document;
    bool failed; /* Whether a device or a peer failed. The others' results are still given. */
} benchmark;

static outcome check_sizes_apply(const bench_settings *settings) {
    bool has_file = false;
    bool has_images = false;
    for (size_t i = 0; i < settings->models.count; i++) {
        const workload *built_in = find_workload(settings->models.items[i]);
        has_file |= built_in == NULL;
        has_images |= built_in != NULL && built_in->input_shape.rank == 3;
    }
    if (settings->input_size > 0 && !has_images) {
        return BAD_INPUT("--input-size is for the built-in image models; a file that leaves sizes "
                         "open takes --input-shape");
    }
    if (settings->input_shape_count > 0 && !has_file) {
        return BAD_INPUT("--input-shape is for files that leave sizes open; the built-in image "
                         "models take --input-size");
    }
    return EXIT_DONE;
}

static void announce_length(const bench_settings *settings, const bench_plan *plan) {
    double seconds = 0;
    for (size_t i = 0; i < plan->job_count; i++) {
        seconds += estimate_benchmark(settings, plan, &plan->jobs[i]);
    }
    if (seconds >= long_run_seconds && !settings->quiet) {
        print_aside("this will take about %.1f minutes; no one result will take more than %g s\n",
                    seconds / 60,
                    settings->limit_seconds + settings->hold_seconds + settings->tune_seconds);
    }
}

static outcome measure_steps(benchmark *self) {
    const bench_settings *settings = &self->options.settings;
    bench_plan *plan = &self->plan;
    for (size_t i = 0; i < plan->device_count && !settings->skips_peak; i++) {
        bench_device *device = &plan->devices[i];
        self->failed |= measure_peak(settings, device->id, &device->peak_flops) != EXIT_DONE;
    }
    announce_length(settings, plan);
    self->results = json_array();
    for (size_t i = 0; i < plan->job_count; i++) {
        const bench_job *job = &plan->jobs[i];
        if (!settings->quiet) {
            print_aside("timing %s at batch %" PRId64 "\n", job->model, job->batch_size);
        }
        STEP(run_benchmark(settings, plan, job, self->results, &self->failed));
    }
    self->document = document_value(plan, self->results);
    return EXIT_DONE;
}

static outcome measure_ops(benchmark *self) {
    const bench_settings *settings = &self->options.settings;
    const bench_plan *plan = &self->plan;
    json_t *ops = json_array();
    json_t *products = json_array();
    for (const bench_device *next = plan->devices; next < plan->devices + plan->device_count;
         next++) {
        if (!settings->quiet) {
            print_aside("timing the kernels of %s\n", next->id);
        }
        for (size_t i = 0; i < plan->job_count; i++) {
            self->failed |= time_step_ops(settings, &plan->jobs[i], next, ops) != EXIT_DONE;
        }
        time_products(settings, plan, next, products, &self->failed);
    }
    self->document =
        json_pack("{so so so}", "machine", machine_value(plan), "ops", ops, "products", products);
    return EXIT_DONE;
}

static outcome measure(benchmark *self) {
    const bench_settings *settings = &self->options.settings;
    STEP(make_plan(settings, &self->plan));
    STEP(check_sizes_apply(settings));
    STEP(settings->ops ? measure_ops(self) : measure_steps(self));
    return self->document != NULL ? EXIT_DONE : FAILED("out of memory");
}

static outcome show(const benchmark *self, bool measured) {
    if (self->options.json) {
        return print_document(json_incref(self->document));
    }
    if (self->options.settings.ops) {
        return print_ops_report(self->document);
    }
    STEP(measured ? print_report(self->document) : EXIT_DONE);
    if (self->old_document == NULL) {
        return EXIT_DONE;
    }
    fputs(measured ? "\n" : "", stdout);
    return print_comparison(self->document);
}

static outcome run(benchmark *self) {
    const bench_options *options = &self->options;
    const word_list *models = &options->settings.models;
    STEP(options->out != NULL ? check_results_path(options->out) : EXIT_DONE);
    bool compares = options->old_results != NULL;
    STEP(compares ? load_results(options->old_results, &self->old_document) : EXIT_DONE);
    bool measures = !compares || models->count != 1 || !holds_results(models->items[0]);
    STEP(measures ? measure(self) : load_results(models->items[0], &self->document));
    STEP(compares ? add_comparison(self->document, self->old_document) : EXIT_DONE);
    outcome saved = options->out != NULL ? save_results(options->out, self->document) : EXIT_DONE;
    STEP(show(self, measures));
    return self->failed ? EXIT_FAILED : saved;
}

int main(int argc, char **argv) {
    prepare_streams();
    benchmark self = {0};
    outcome result = parse_options(argc, argv, &self.options);
    if (result == EXIT_DONE && !resume_assignment(&self.options.settings, &result)) {
        result = run(&self);
    }
    json_decref(self.document);
    json_decref(self.old_document);
    json_decref(self.results);
    free_plan(&self.plan);
    return exit_status(result);
}
