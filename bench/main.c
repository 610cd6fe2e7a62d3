/* berth-bench: the time of a training step on each device, side by side. */
#include <stdlib.h>
#include <string.h>

#include "bench.h"

enum { DEFAULT_ROUNDS = 5 };

typedef struct {
    bench_settings settings;
    word_list models;
    char *devices;
    char *batch_sizes;
    bool json;
    comparison *results;
    size_t result_count;
} benchmark;

static outcome add_device(bench_settings *settings, const berth_device_info *device) {
    for (size_t i = 0; i < settings->device_count; i++) {
        if (settings->devices[i] == device) {
            return EXIT_DONE;
        }
    }
    if (settings->device_count == MAX_DEVICES) {
        return BAD_INPUT("at most %d devices can be compared at once", MAX_DEVICES);
    }
    settings->devices[settings->device_count++] = device;
    return EXIT_DONE;
}

static outcome add_listed_devices(bench_settings *settings, bool with_software) {
    const berth_device_list *list = NULL;
    STEP(check(settings->context, berth_context_devices(settings->context, &list)));
    for (size_t i = 0; i < list->device_count; i++) {
        if (with_software || list->devices[i]->kind != BERTH_DEVICE_SOFTWARE) {
            STEP(add_device(settings, list->devices[i]));
        }
    }
    return EXIT_DONE;
}

/* "auto" is what BERTH_DEVICE names, or else the CPU and every real GPU. */
static outcome choose_devices(benchmark *self) {
    bench_settings *settings = &self->settings;
    word_list names = {.items = {"auto"}, .count = self->devices == NULL ? 1 : 0};
    if (self->devices != NULL) {
        STEP(split_commas("--device", self->devices, &names));
    }
    for (size_t i = 0; i < names.count; i++) {
        bool all = strcmp(names.items[i], "all") == 0;
        const berth_device_info *device = NULL;
        if (!all) {
            STEP(check(settings->context,
                       berth_context_find_device(settings->context, names.items[i], &device)));
        }
        STEP(device != NULL ? add_device(settings, device) : add_listed_devices(settings, all));
    }
    if (settings->device_count == 0) {
        return BAD_INPUT("there is no device to time; see berth devices, or use --device all");
    }
    return EXIT_DONE;
}

/* Lists every pair of a model and a batch size, so that a mistake is found before any timing. */
static outcome plan_results(benchmark *self) {
    word_list sizes = {0};
    if (self->batch_sizes != NULL) {
        STEP(split_commas("--batch-size", self->batch_sizes, &sizes));
    }
    if (self->models.count == 0) {
        self->models = (word_list){{"mlp-small", "tabular", "cnn-small"}, 3};
    }
    size_t per_model = sizes.count > 0 ? sizes.count : 1;
    self->result_count = self->models.count * per_model;
    self->results = calloc(self->result_count + 1, sizeof *self->results);
    if (self->results == NULL) {
        return FAILED("out of memory");
    }
    for (size_t i = 0; i < self->result_count; i++) {
        comparison *next = &self->results[i];
        STEP(require_workload(self->models.items[i / per_model], &next->workload));
        next->batch_size = next->workload->batch_size;
        if (sizes.count > 0) {
            STEP(parse_count("--batch-size", sizes.items[i % per_model], INT32_MAX,
                             &next->batch_size));
        }
    }
    return EXIT_DONE;
}

static outcome run(benchmark *self) {
    bench_settings *settings = &self->settings;
    STEP(plan_results(self));
    STEP(open_context(settings->threads, false, settings->quiet, &settings->context));
    STEP(choose_devices(self));
    if (settings->peer_command != NULL) {
        const berth_device_info *cpu = NULL;
        STEP(check(settings->context, berth_context_find_device(settings->context, "cpu", &cpu)));
        settings->threads = cpu->threads;
    }
    for (size_t i = 0; i < self->result_count; i++) {
        STEP(measure(settings, &self->results[i]));
    }
    return (self->json ? print_results_json : print_results)(settings, self->results,
                                                             self->result_count);
}

int main(int argc, char **argv) {
    benchmark self = {.settings.rounds = DEFAULT_ROUNDS};
    const flag flags[] = {
        {"--device", "LIST", "devices, or all (default: the CPU and every real GPU)",
         .text = &self.devices},
        {"--batch-size", "LIST", "batch sizes (default: each model's own)",
         .text = &self.batch_sizes},
        {"--rounds", "N", "timed rounds of about 0.4 s (default: 5)",
         .count = &self.settings.rounds, .limit = MAX_ROUNDS},
        {"--peer", "COMMAND",
         "also time another trainer, such as \"python3 bench/peers/pytorch.py\"",
         .text = &self.settings.peer_command},
        THREADS_FLAG(&self.settings.threads),
        JSON_FLAG(&self.json),
        QUIET_FLAG(&self.settings.quiet),
    };
    const command_line line = {
        "berth-bench [MODEL...] [OPTIONS]",
        "Times whole training steps on random data, on each device in turn.\n"
        "MODEL is a built-in one, such as resnet50; the default is mlp-small, tabular and "
        "cnn-small.",
        flags, COUNT_OF(flags)};
    outcome result = parse_flags(&line, argc - 1, argv + 1, &self.models);
    if (result == EXIT_DONE) {
        result = run(&self);
    }
    free(self.results);
    berth_context_destroy(self.settings.context);
    return exit_status(result);
}
