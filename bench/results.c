/* Prints the benchmark's results: a table with a column for each device, or JSON. */
#include <inttypes.h>
#include <stdio.h>
#include <sys/utsname.h>

#include "bench.h"
#include "cli/common/json.h"
#include "cli/common/table.h"

static const char *entrant_name(const timing *entry) {
    return entry->device != NULL ? entry->device->id : "peer";
}

static bool is_software(const timing *entry) {
    return entry->device != NULL && entry->device->kind == BERTH_DEVICE_SOFTWARE;
}

static void print_legend(const bench_settings *settings, const comparison *first) {
    printf("\nEach time is the median of up to %" PRId64 " rounds, taken in turns",
           settings->rounds);
    if (first->timing_count > 1) {
        printf("; each ratio is to %s's time", entrant_name(&first->timings[0]));
    }
    puts(".");
    for (size_t i = 0; i < first->timing_count; i++) {
        const timing *entry = &first->timings[i];
        if (entry->device == NULL) {
            printf("peer: %s\n", entry->peer_name);
            continue;
        }
        printf("%s: %s, %s", entry->device->id, entry->device->name, entry->device->driver);
        if (entry->device->threads > 0) {
            printf(", threads: %d", entry->device->threads);
        }
        puts(is_software(entry) ? ". SOFTWARE on the CPU: its times say nothing about a GPU" : "");
    }
}

outcome print_results(const bench_settings *settings, const comparison *results, size_t count) {
    char alignment[2 * (MAX_DEVICES + 1) + 2] = "l";
    for (size_t column = 1; column < 2 * results[0].timing_count + 1; column++) {
        alignment[column] = 'r';
    }
    table rows = {.alignment = alignment};
    TABLE_ADD_ALL(&rows, "Model", "Batch");
    for (size_t i = 0; i < results[0].timing_count; i++) {
        table_add(&rows, "%s ms", entrant_name(&results[0].timings[i]));
        if (i > 0) {
            table_add(&rows, "ratio");
        }
    }
    for (size_t r = 0; r < count; r++) {
        const timing *timings = results[r].timings;
        table_add(&rows, "%s", results[r].workload->name);
        table_add(&rows, "%" PRId64, results[r].batch_size);
        for (size_t i = 0; i < results[r].timing_count; i++) {
            table_add(&rows, "%.3f", timings[i].step_ms);
            if (i > 0) {
                table_add(&rows, "%.2fx", timings[i].step_ms / timings[0].step_ms);
            }
        }
    }
    STEP(table_print(&rows));
    print_legend(settings, &results[0]);
    return EXIT_DONE;
}

static json_t *timing_value(const comparison *result, const timing *entry) {
    double seconds = entry->step_ms * 1e-3;
    json_t *value =
        json_pack("{ss ss sI sf sf sf sI sI so so}", "model", result->workload->name, "device",
                  entrant_name(entry), "batch_size", (json_int_t)result->batch_size, "step_ms",
                  entry->step_ms, "min_step_ms", entry->round_ms[0], "max_step_ms",
                  entry->round_ms[entry->rounds - 1], "rounds", (json_int_t)entry->rounds,
                  "steps_per_round", (json_int_t)entry->steps_per_round, "samples_per_second",
                  number_value((double)result->batch_size / seconds), "gflops",
                  number_value(result->flops / seconds * 1e-9));
    json_t *own =
        entry->device == NULL
            ? json_pack("{so}", "peer", text_value(entry->peer_name))
            : json_pack("{ss sf s{sf sf sf}}", "kind", berth_device_kind_name(entry->device->kind),
                        "startup_ms", entry->startup_ms, "per_step", "dispatches",
                        entry->dispatches, "host_waits", entry->host_waits, "transfer_bytes",
                        entry->transfer_bytes);
    if (json_object_update_new(value, own) != 0) {
        json_decref(value);
        return NULL;
    }
    return value;
}

outcome print_results_json(const bench_settings *settings, const comparison *results,
                           size_t count) {
    json_t *values = json_array();
    for (size_t r = 0; r < count; r++) {
        for (size_t i = 0; i < results[r].timing_count; i++) {
            values = append_value(values, timing_value(&results[r], &results[r].timings[i]));
        }
    }
    struct utsname host = {0};
    uname(&host);
    json_t *machine =
        json_pack("{ss so so so so}", "berth", berth_version(), "system", text_value(host.sysname),
                  "release", text_value(host.release), "architecture", text_value(host.machine),
                  "devices", devices_value(settings->devices, settings->device_count));
    return print_document(json_pack("{so so}", "machine", machine, "results", values));
}
