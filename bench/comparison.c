/* Joins old results with new ones, and prints them. */
#include "comparison.h"

#include "cli/common/table.h"
#include "report.h"
#include "result.h"

static const json_t *find_match(const json_t *results, const json_t *wanted) {
    for (size_t i = 0; i < json_array_size(results); i++) {
        const json_t *next = json_array_get(results, i);
        if (same_series(next, wanted) &&
            number_at(next, "batch_size") == number_at(wanted, "batch_size")) {
            return next;
        }
    }
    return NULL;
}

/* One of the two may be NULL. */
static json_t *row_value(const json_t *old, const json_t *now) {
    const json_t *either = now != NULL ? now : old;
    double old_ms = number_at(old, "step_ms");
    double new_ms = number_at(now, "step_ms");
    return json_pack("{ss ss sO so so so sO? sO?}", "model", text_at(either, "model"), "label",
                     text_at(either, "label"), "batch_size", json_object_get(either, "batch_size"),
                     "old_step_ms", number_value(old_ms), "step_ms", number_value(new_ms),
                     "speedup", number_value(old_ms / new_ms), "old_peak_resident_bytes",
                     json_object_get(old, "peak_resident_bytes"), "peak_resident_bytes",
                     json_object_get(now, "peak_resident_bytes"));
}

outcome add_comparison(json_t *document, const json_t *old) {
    const json_t *old_results = json_object_get(old, "results");
    const json_t *new_results = json_object_get(document, "results");
    json_t *rows = json_array();
    for (size_t i = 0; i < json_array_size(new_results); i++) {
        const json_t *result = json_array_get(new_results, i);
        rows = append_value(rows, row_value(find_match(old_results, result), result));
    }
    for (size_t i = 0; i < json_array_size(old_results); i++) {
        const json_t *result = json_array_get(old_results, i);
        if (find_match(new_results, result) == NULL) {
            rows = append_value(rows, row_value(result, NULL));
        }
    }
    json_t *comparison =
        json_pack("{sO so}", "old_machine", json_object_get(old, "machine"), "results", rows);
    return json_object_set_new(document, "comparison", comparison) == 0 ? EXIT_DONE
                                                                        : FAILED("out of memory");
}

static void print_machine(const char *title, const json_t *machine) {
    printf("%s: Berth %s on %s %s, %s\n", title, shown_text(machine, "berth").text,
           shown_text(machine, "system").text, shown_text(machine, "release").text,
           shown_text(machine, "architecture").text);
    print_devices(machine, "  ");
}

outcome print_comparison(const json_t *document) {
    const json_t *comparison = json_object_get(document, "comparison");
    const json_t *results = json_object_get(comparison, "results");
    table rows = {.alignment = "lrlrrrrr"};
    TABLE_ADD_ALL(&rows, "Model", "Batch", "Device", "Old ms", "New ms", "Speed", "Old resident",
                  "New resident");
    for (size_t i = 0; i < json_array_size(results); i++) {
        const json_t *row = json_array_get(results, i);
        TABLE_ADD_ALL(&rows, shown_text(row, "model").text, shown_number(row, "batch_size").text,
                      shown_text(row, "label").text, shown_number(row, "old_step_ms").text,
                      shown_number(row, "step_ms").text, shown_speed(row).text,
                      shown_bytes(row, "old_peak_resident_bytes").text,
                      shown_bytes(row, "peak_resident_bytes").text);
    }
    STEP(table_print(&rows));
    puts("\nSpeed is the old time over the new. The two were not taken in turns, so it includes "
         "any\nchange in the machine's load.");
    print_machine("Old", json_object_get(comparison, "old_machine"));
    print_machine("New", json_object_get(document, "machine"));
    return EXIT_DONE;
}
