/* Prints the results as a table with a row for each, and says what they come to. */
#include "report.h"

#include <math.h>
#include <string.h>

#include "result.h"

cell_text shown_text(const json_t *object, const char *key) {
    cell_text shown;
    snprintf(shown.text, sizeof shown.text, "%s", text_at(object, key));
    for (char *next = shown.text; *next != '\0'; next++) {
        *next = (char)((unsigned char)*next < ' ' || *next == '\x7f' ? '?' : *next);
    }
    return shown;
}

cell_text shown_number(const json_t *object, const char *key) {
    enum { MOST_DECIMALS = 6 };
    double number = number_at(object, key);
    cell_text shown = {"-"};
    if (!isnan(number)) {
        double decimals = json_is_integer(json_object_get(object, key)) || number <= 0
                              ? 0
                              : fmin(2 - floor(log10(number)), MOST_DECIMALS);
        snprintf(shown.text, sizeof shown.text, "%.*f", decimals > 0 ? (int)decimals : 0, number);
    }
    return shown;
}

cell_text shown_bytes(const json_t *object, const char *key) {
    double bytes = number_at(object, key);
    cell_text shown;
    snprintf(shown.text, sizeof shown.text, "%s", isnan(bytes) ? "-" : format_bytes(bytes).text);
    return shown;
}

cell_text shown_speed(const json_t *object) {
    cell_text shown;
    snprintf(shown.text, sizeof shown.text, "%.200s%s", shown_number(object, "speedup").text,
             isnan(number_at(object, "speedup")) ? "" : "x");
    return shown;
}

void add_share(table *rows, double share) {
    if (!isfinite(share)) {
        table_add(rows, "-");
    } else {
        table_add(rows, "%.0f%%", share * 100);
    }
}

static void add_row(table *rows, const json_t *result, bool with_speedup) {
    TABLE_ADD_ALL(rows, shown_text(result, "model").text, shown_number(result, "batch_size").text,
                  shown_text(result, "label").text, shown_number(result, "step_ms").text);
    double range = number_at(result, "max_step_ms") - number_at(result, "min_step_ms");
    add_share(rows, number_at(result, "rounds") > 1 ? range / number_at(result, "step_ms") : NAN);
    if (with_speedup) {
        table_add(rows, "%s", shown_speed(result).text);
    }
    TABLE_ADD_ALL(rows, shown_number(result, "samples_per_second").text,
                  shown_number(result, "gflops").text);
    add_share(rows, number_at(result, "peak_share"));
    add_share(rows, number_at(result, "transfer_share"));
    add_share(rows, number_at(result, "busy_share"));
    TABLE_ADD_ALL(rows, shown_number(result, "startup_ms").text,
                  shown_bytes(result, "peak_memory_bytes").text,
                  shown_bytes(result, "peak_resident_bytes").text);
}

static outcome print_table(const json_t *results, bool with_speedup) {
    bool predicts = strcmp(text_at(json_array_get(results, 0), "task"), "predict") == 0;
    table rows = {.alignment = with_speedup ? "lrlrrrrrrrrrrr" : "lrlrrrrrrrrrr"};
    TABLE_ADD_ALL(&rows, "Model", "Batch", "Device", predicts ? "Call ms" : "Step ms", "Spread");
    if (with_speedup) {
        table_add(&rows, "Speed");
    }
    TABLE_ADD_ALL(&rows, "Samples/s", "GFLOP/s", "Of peak", "Transfer", "Busy", "First ms",
                  "Tensors", "Resident");
    for (size_t i = 0; i < json_array_size(results); i++) {
        add_row(&rows, json_array_get(results, i), with_speedup);
    }
    return table_print(&rows);
}

/* A variant's control is the result before it. */
static void print_findings(const json_t *results) {
    for (size_t i = 0; i < json_array_size(results); i++) {
        const json_t *result = json_array_get(results, i);
        bool has_problem = text_at(result, "problem")[0] != '\0';
        if (!has_problem && isnan(number_at(result, "slowdown"))) {
            continue;
        }
        printf("%s at batch %s on %s", shown_text(result, "model").text,
               shown_number(result, "batch_size").text, shown_text(result, "label").text);
        if (has_problem) {
            printf(" has no time: %s.\n", shown_text(result, "problem").text);
        } else {
            printf(" takes %.2f times as long as on %s.\n", number_at(result, "slowdown"),
                   shown_text(json_array_get(results, i - 1), "label").text);
        }
    }
}

static void print_crossover(const json_t *crossover) {
    printf("%s: %s is ", shown_text(crossover, "model").text, shown_text(crossover, "label").text);
    cell_text baseline = shown_text(crossover, "baseline");
    cell_text slower_at = shown_number(crossover, "slower_at");
    if (isnan(number_at(crossover, "slower_at"))) {
        printf("faster than %s at every batch size tried.\n", baseline.text);
    } else if (isnan(number_at(crossover, "faster_from"))) {
        printf("slower than %s at batch %s, the largest tried.\n", baseline.text, slower_at.text);
    } else {
        printf("faster than %s from batch %s; the crossover is above %s.\n", baseline.text,
               shown_number(crossover, "faster_from").text, slower_at.text);
    }
}

void print_devices(const json_t *machine, const char *indent) {
    const json_t *devices = json_object_get(machine, "devices");
    for (size_t i = 0; i < json_array_size(devices); i++) {
        const json_t *device = json_array_get(devices, i);
        printf("%s%s: %s, %s", indent, shown_text(device, "id").text,
               shown_text(device, "name").text, shown_text(device, "driver").text);
        if (number_at(device, "threads") > 0) {
            printf(", threads: %s", shown_number(device, "threads").text);
        }
        if (number_at(device, "matmul_gflops") > 0) {
            printf(", peak: %s GFLOP/s", shown_number(device, "matmul_gflops").text);
        }
        bool is_software =
            strcmp(text_at(device, "kind"), berth_device_kind_name(BERTH_DEVICE_SOFTWARE)) == 0;
        puts(is_software ? ". SOFTWARE on the CPU: its times say nothing about a GPU" : "");
    }
}

/* A peer's name may differ from model to model, so each name is given once. */
static void print_peers(const json_t *results) {
    for (size_t i = 0; i < json_array_size(results); i++) {
        const json_t *result = json_array_get(results, i);
        bool is_new = text_at(result, "peer")[0] != '\0';
        for (size_t j = 0; is_new && j < i; j++) {
            const json_t *earlier = json_array_get(results, j);
            is_new = strcmp(text_at(earlier, "peer"), text_at(result, "peer")) != 0 ||
                     strcmp(text_at(earlier, "label"), text_at(result, "label")) != 0;
        }
        if (is_new) {
            printf("%s: %s\n", shown_text(result, "label").text, shown_text(result, "peer").text);
        }
    }
}

outcome print_report(const json_t *document) {
    const json_t *results = json_object_get(document, "results");
    const json_t *crossovers = json_object_get(document, "crossovers");
    const char *baseline = text_at(json_array_get(results, 0), "baseline");
    bool with_speedup = false;
    for (size_t i = 0; i < json_array_size(results); i++) {
        with_speedup |= strcmp(text_at(json_array_get(results, i), "label"), baseline) != 0;
    }
    STEP(print_table(results, with_speedup));
    putchar('\n');
    print_findings(results);
    for (size_t i = 0; i < json_array_size(crossovers); i++) {
        print_crossover(json_array_get(crossovers, i));
    }
    printf("A time is the median of its rounds, and its spread is their range.");
    if (with_speedup) {
        printf(" Speed is %s's time over this one.", baseline);
    }
    puts("\nA device's peak is Berth's best rate there on a large matrix product.");
    print_devices(json_object_get(document, "machine"), "");
    print_peers(results);
    return EXIT_DONE;
}
