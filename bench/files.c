/* Writes and reads files of results. */
#include "files.h"

#include <errno.h>
#include <string.h>

#include "base/temporary_file.h"
#include "cli/common/flags.h"
#include "result.h"

enum { SIGNIFICANT_DIGITS = 10 };

typedef enum { OF_RESULT, OF_STEP, OF_DEVICE, OF_MACHINE, SOURCE_COUNT } column_source;

typedef struct {
    column_source source;
    const char *key;
    const char *heading; /* NULL if it is the key. */
} column;

static const column step_columns[] = {
    {OF_RESULT, "model"},
    {OF_RESULT, "device"},
    {OF_RESULT, "label"},
    {OF_RESULT, "kind"},
    {OF_RESULT, "batch_size"},
    {OF_RESULT, "task"},
    {OF_RESULT, "input_shape"},
    {OF_RESULT, "parameters"},
    {OF_RESULT, "flops"},
    {OF_RESULT, "step_ms"},
    {OF_RESULT, "min_step_ms"},
    {OF_RESULT, "max_step_ms"},
    {OF_RESULT, "rounds"},
    {OF_RESULT, "steps_per_round"},
    {OF_RESULT, "samples_per_second"},
    {OF_RESULT, "gflops"},
    {OF_RESULT, "peak_share"},
    {OF_RESULT, "speedup"},
    {OF_RESULT, "baseline"},
    {OF_RESULT, "slowdown"},
    {OF_RESULT, "transfer_share"},
    {OF_RESULT, "busy_share"},
    {OF_RESULT, "tuned_ops"},
    {OF_RESULT, "micro_batch_size"},
    {OF_RESULT, "startup_ms"},
    {OF_RESULT, "peak_memory_bytes"},
    {OF_RESULT, "peak_resident_bytes"},
    {OF_STEP, "dispatches"},
    {OF_STEP, "host_waits"},
    {OF_STEP, "transfer_bytes"},
    {OF_RESULT, "peer"},
    {OF_RESULT, "problem"},
};

/* For --ops. An op's row leaves a product's columns empty, and the other way round. */
static const column kernel_columns[] = {
    {OF_RESULT, "model"},       {OF_RESULT, "batch_size"},
    {OF_RESULT, "device"},      {OF_RESULT, "name"},
    {OF_RESULT, "op"},          {OF_RESULT, "m"},
    {OF_RESULT, "n"},           {OF_RESULT, "k"},
    {OF_RESULT, "transpose"},   {OF_RESULT, "kernel"},
    {OF_RESULT, "clock"},       {OF_RESULT, "flops"},
    {OF_RESULT, "bytes"},       {OF_RESULT, "ms"},
    {OF_RESULT, "gflops"},      {OF_RESULT, "gigabytes_per_second"},
    {OF_RESULT, "rounds"},      {OF_RESULT, "clblast_gflops"},
    {OF_RESULT, "speedup"},     {OF_RESULT, "min_speedup"},
    {OF_RESULT, "max_speedup"}, {OF_RESULT, "difference"},
};

/* Each row has the machine and its device, so rows from several files can be put together. */
static const column machine_columns[] = {
    {OF_DEVICE, "name", "device_name"},
    {OF_DEVICE, "driver"},
    {OF_DEVICE, "threads"},
    {OF_DEVICE, "matmul_gflops"},
    {OF_MACHINE, "berth"},
    {OF_MACHINE, "system"},
    {OF_MACHINE, "release"},
    {OF_MACHINE, "architecture"},
    {OF_MACHINE, "processors"},
};

/* Text that a spreadsheet would take for a formula gets an apostrophe in front. */
static void write_text(FILE *file, const char *text) {
    const char *quote = strpbrk(text, ",\"\r\n") != NULL ? "\"" : "";
    fprintf(file, "%s%s", quote, strspn(text, "=+-@ \t\r\n") > 0 ? "'" : "");
    for (; *text != '\0'; text++) {
        if (*text == '"') {
            fputc('"', file);
        }
        fputc(*text, file);
    }
    fputs(quote, file);
}

static void write_cell(FILE *file, const json_t *value) {
    if (json_is_string(value)) {
        write_text(file, json_string_value(value));
    } else if (json_is_integer(value)) {
        fprintf(file, "%lld", (long long)json_integer_value(value));
    } else if (json_is_real(value)) {
        fprintf(file, "%.*g", SIGNIFICANT_DIGITS, json_real_value(value));
    }
    for (size_t axis = 0; axis < json_array_size(value); axis++) {
        fputs(axis > 0 ? "x" : "", file);
        write_cell(file, json_array_get(value, axis));
    }
}

static const json_t *find_device(const json_t *machine, const char *id) {
    const json_t *devices = json_object_get(machine, "devices");
    for (size_t i = 0; i < json_array_size(devices); i++) {
        if (strcmp(text_at(json_array_get(devices, i), "id"), id) == 0) {
            return json_array_get(devices, i);
        }
    }
    return NULL;
}

/* Writes the headings if `sources` is NULL. */
static void write_line(FILE *file, const column *own, size_t count, const json_t *const *sources) {
    size_t total = count + COUNT_OF(machine_columns);
    for (size_t c = 0; c < total; c++) {
        const column *next = c < count ? &own[c] : &machine_columns[c - count];
        if (sources == NULL) {
            fputs(next->heading != NULL ? next->heading : next->key, file);
        } else {
            write_cell(file, json_object_get(sources[next->source], next->key));
        }
        fputc(c + 1 < total ? ',' : '\n', file);
    }
}

static void write_csv(FILE *file, const json_t *document) {
    static const char *const lists[] = {"results", "ops", "products"};
    bool of_steps = json_object_get(document, "results") != NULL;
    const column *columns = of_steps ? step_columns : kernel_columns;
    size_t count = of_steps ? COUNT_OF(step_columns) : COUNT_OF(kernel_columns);
    write_line(file, columns, count, NULL);
    const json_t *machine = json_object_get(document, "machine");
    for (size_t list = 0; list < COUNT_OF(lists); list++) {
        const json_t *rows = json_object_get(document, lists[list]);
        for (size_t i = 0; i < json_array_size(rows); i++) {
            const json_t *row = json_array_get(rows, i);
            const json_t *sources[SOURCE_COUNT] = {
                [OF_RESULT] = row,
                [OF_STEP] = json_object_get(row, "per_step"),
                [OF_DEVICE] = find_device(machine, text_at(row, "device")),
                [OF_MACHINE] = machine,
            };
            write_line(file, columns, count, sources);
        }
    }
}

outcome check_results_path(const char *path) {
    if (!has_extension(path, ".json") && !has_extension(path, ".csv")) {
        return BAD_INPUT("--out needs a name that ends in .json or .csv, not \"%s\"", path);
    }
    temporary_file trial;
    bool is_writable = bt_temporary_open(&trial, path);
    bt_temporary_close(&trial);
    return is_writable ? EXIT_DONE : BAD_INPUT("cannot write %s: %s", path, strerror(errno));
}

static bool write_results(FILE *file, const char *path, const json_t *document) {
    if (has_extension(path, ".csv")) {
        write_csv(file, document);
        return true;
    }
    size_t format = JSON_INDENT(2) | JSON_REAL_PRECISION(SIGNIFICANT_DIGITS);
    return json_dumpf(document, file, format) == 0 && fputc('\n', file) != EOF;
}

outcome save_results(const char *path, const json_t *document) {
    temporary_file file;
    bool is_saved = bt_temporary_open(&file, path) && bt_temporary_stream(&file) != NULL &&
                    write_results(file.stream, path, document) && bt_temporary_commit(&file);
    bt_temporary_close(&file);
    return is_saved ? EXIT_DONE : FAILED("cannot write %s: %s", path, strerror(errno));
}

static bool are_results(const json_t *document) {
    const json_t *results = json_object_get(document, "results");
    bool valid = json_is_array(results) && json_is_object(json_object_get(document, "machine"));
    for (size_t i = 0; valid && i < json_array_size(results); i++) {
        const json_t *result = json_array_get(results, i);
        valid = text_at(result, "model")[0] != '\0' && text_at(result, "label")[0] != '\0' &&
                number_at(result, "batch_size") >= 1;
    }
    return valid;
}

outcome load_results(const char *path, json_t **document) {
    FILE *file = fopen(path, "rb");
    if (file == NULL) {
        return BAD_INPUT("cannot read %s: %s", path, strerror(errno));
    }
    json_error_t error;
    *document = json_loadf(file, 0, &error);
    fclose(file);
    const char *const wanted = "the JSON that berth-bench --out FILE.json writes";
    if (*document == NULL) {
        return BAD_INPUT("%s is not %s: line %d: %s", path, wanted, error.line, error.text);
    }
    return are_results(*document)
               ? EXIT_DONE
               : BAD_INPUT("%s is not %s: it needs a machine, and results that each have a model, "
                           "a label and a batch_size that is a number",
                           path, wanted);
}

bool holds_results(const char *path) {
    json_t *document = has_extension(path, ".json") ? json_load_file(path, 0, NULL) : NULL;
    bool valid = are_results(document);
    json_decref(document);
    return valid;
}
