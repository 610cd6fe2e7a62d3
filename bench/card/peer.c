/* Plans the part that times PyTorch, and reads the lines of bench/peers/pytorch_sweep.py. */
#include <stdlib.h>
#include <string.h>

#include "cli/common/workloads.h"
#include "parts.h"
#include "trials.h"

/* Those of berth-bench --ops. The last is for a GPU only. */
static const int product_sides[] = {512, 1024, 4096};

/* Eager and as a graph, each with TF32 off and on. A CPU has only the first. */
enum { GPU_SETTINGS = 4 };

/* Returns whether the line has a figure. */
static bool read_figure(sheet *table, const json_t *line) {
    int side = (int)member_number(line, "side");
    const char *model = member_text(line, "model");
    if (side <= 0 && find_workload(model) == NULL) {
        return false;
    }
    row_name product = product_row(side);
    trial step = side > 0 ? (trial){0} : make_trial(model, (int)member_number(line, "input_size"));
    const char *row = side > 0 ? product.text : step.name;
    const char *column = member_text(line, "setting");
    double figure = member_number(line, side > 0 ? "gflops" : "step_ms");
    sheet_set(table, row, SHEET_RESULT, side > 0 ? "GFLOP/s" : "ms a step");
    if (figure <= 0) {
        sheet_set(table, row, column, "%s", job_state_name(JOB_FAILED));
        return false;
    }
    sheet_set_figure(table, row, column, figure);
    return true;
}

/* The lines that a stopped sweep had written are read too. */
static void read_sweep(job *self, sheet *table) {
    size_t figures = 0;
    FILE *file = open_stream(self->answer_path, OPEN_READ);
    json_t *line = NULL;
    while (file != NULL && (line = json_loadf(file, JSON_DISABLE_EOF_CHECK, NULL)) != NULL) {
        if (member_text(line, "peer")[0] != '\0') {
            sheet_note(table, "torch: %s. Berth computes in float32, as PyTorch does without TF32.",
                       member_text(line, "peer"));
        }
        figures += read_figure(table, line);
        json_decref(line);
    }
    if (file != NULL) {
        fclose(file);
    }
    if (self->state == JOB_PASSED && figures != self->figure_count) {
        job_end(self, JOB_FAILED, "it gave %zu of its %zu figures", figures, self->figure_count);
    }
}

/* Unless the user asked for PyTorch, a machine need not have it, or Python. The sweep ends
 * with the same status for both. */
static void read_optional_sweep(job *self, sheet *table) {
    read_sweep(self, table);
    if (self->exit_code == CANNOT_START) {
        self->state = JOB_LACKING;
    }
}

void plan_pytorch(plan *self) {
    const card_settings *settings = &self->run->settings;
    job *sweep = plan_add(self, NULL, "torch eager", "steps and GEMM");
    words *arguments = &sweep->arguments;
    words_add(arguments, "%s", settings->python);
    words_add(arguments, "-B");
    words_add(arguments, "%s/peers/pytorch_sweep.py", settings->bundle);
    words_add_each(arguments, "--device %s --threads %d", settings->software ? "cpu" : "cuda",
                   self->run->cpu.threads);
    size_t sides = COUNT_OF(product_sides) - settings->software;
    for (size_t i = 0; i < sides; i++) {
        words_add_each(arguments, "--gemm %d", product_sides[i]);
    }
    trial_list trials = list_trials(settings);
    for (const trial *next = trials.items; next < trials.items + trials.count; next++) {
        words_add_each(arguments, "--step %s %d %d", next->model, next->batch_size,
                       next->input_size);
    }
    sweep->figure_count = (sides + trials.count) * (settings->software ? 1 : GPU_SETTINGS);
    /* PyTorch keeps the user's caches, and is spared the libraries that env.sh adds for Berth. */
    sweep->caches[0] = '\0';
    const char *libraries = getenv("BERTH_PEER_LIBRARY_PATH");
    if (libraries != NULL) {
        words_add(&sweep->variables, "LD_LIBRARY_PATH=%s", libraries);
    }
    sweep->answers = true;
    bool is_wanted = settings->names_python || part_is_named(self->name, settings);
    sweep->read = is_wanted ? read_sweep : read_optional_sweep;
    if (settings->software) {
        sheet_note(self->table,
                   "pytorch: --software runs it on the CPU, so with neither graphs nor "
                   "TF32, and on the models that Berth ran.");
    }
}
