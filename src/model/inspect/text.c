/* Lays an explanation out for a terminal: the verdict, a row for each route, the costliest ops. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/numbers.h"
#include "model/inspect/explainer.h"

enum { SHOWN_OPS = 3, LONGEST_NAME = 60, LINE_BYTES = 320 };

typedef struct {
    char *text;
    size_t size;
} page;

#define WRITE(page, ...) bt_text_append((page)->text, (page)->size, __VA_ARGS__)

static short_text milliseconds(berth_figure figure) {
    short_text result = {"-"};
    double value = figure.seconds * 1e3;
    double size = fabs(value);
    if (figure.source != BERTH_SOURCE_UNKNOWN) {
        int decimals = size >= 100 || size == 0 ? 0 : (size >= 10 ? 1 : (size >= 1 ? 2 : 3));
        snprintf(result.text, sizeof result.text, "%s%.*f",
                 figure.source == BERTH_SOURCE_PREDICTED ? "~" : "", decimals, value);
    }
    return result;
}

static void write_routes(const berth_explanation *result, const page *out) {
    int width = (int)strlen("Route");
    for (size_t i = 0; i < result->route_count; i++) {
        width = (int)max_of(width, (int64_t)strlen(result->routes[i]->name));
    }
    WRITE(out, "%-*s %9s %9s %9s %9s %9s %9s %9s %9s  %s\n", width, "Route", "Step", "Compute",
          "Launch", "Transfers", "Waiting", "Input", "Other", "Start-up", "Device");
    for (size_t i = 0; i < result->route_count; i++) {
        const berth_route *next = result->routes[i];
        const berth_figure cells[] = {next->step,    next->compute, next->launch, next->transfers,
                                      next->waiting, next->input,   next->other,  next->startup};
        WRITE(out, "%-*s", width, next->name);
        for (size_t c = 0; c < COUNT_OF(cells); c++) {
            WRITE(out, " %9s", milliseconds(cells[c]).text);
        }
        WRITE(out, "  %s\n",
              next->device == NULL ? "not loaded" : berth_device_kind_name(next->device->kind));
    }
    WRITE(out,
          "Times are in ms. ~ marks a prediction, and the rest was measured.\n"
          "A step is the sum of the six parts after it. Launch is the cost of starting kernels, "
          "Waiting\n"
          "that of stopping for a device, and Input that of preparing the batch. Other is what is "
          "left;\n"
          "it is negative where the parts overlap, or take longer when each is timed alone.\n");
}

static void write_ops(const finding *shown, const page *out) {
    if (shown == NULL || shown->view.compute.source == BERTH_SOURCE_UNKNOWN) {
        return;
    }
    const berth_route *view = &shown->view;
    size_t count = view->op_count < SHOWN_OPS ? view->op_count : SHOWN_OPS;
    int width = 0;
    for (size_t i = 0; i < count; i++) {
        width = (int)clamp_to((int64_t)strlen(view->ops[i]->name), width, LONGEST_NAME);
    }
    WRITE(out, "\nThe costliest of %zu ops on %s:\n", view->op_count, view->name);
    for (size_t i = 0; i < count && view->ops[i]->time.seconds > 0; i++) {
        const berth_op_cost *op = view->ops[i];
        WRITE(out, "  %-*s %9s ms %7.1f %-7s  %s\n", width, op->name, milliseconds(op->time).text,
              (op->compute_bound ? op->flops : op->bytes) / op->time.seconds * 1e-9,
              op->compute_bound ? "GFLOP/s" : "GB/s", op->kernel);
    }
}

static size_t measure_page(const explainer *self) {
    const berth_explanation *result = self->result;
    size_t size = strlen(result->verdict) + strlen(result->reason) +
                  (result->route_count + 2 * (size_t)SHOWN_OPS + 8) * LINE_BYTES;
    for (size_t i = 0; i < result->note_count; i++) {
        size += strlen(result->notes[i]->text) + 1;
    }
    for (size_t i = 0; i < result->route_count; i++) {
        for (size_t o = 0; o < result->routes[i]->op_count && o < SHOWN_OPS; o++) {
            size += strlen(result->routes[i]->ops[o]->name);
        }
    }
    return size;
}

void bt_write_text(explainer *self) {
    berth_explanation *result = self->result;
    page out = {.size = measure_page(self)};
    out.text = bt_region_alloc(self->memory, out.size, 1);
    if (out.text == NULL) {
        self->memory->exhausted = true;
        return;
    }
    WRITE(&out, "%s\n", result->verdict);
    for (size_t i = 0; i < result->note_count; i++) {
        WRITE(&out, "%s\n", result->notes[i]->text);
    }
    WRITE(&out, "\n");
    write_routes(result, &out);
    write_ops(self->winner, &out);
    write_ops(self->loser, &out);
    if (result->chosen != NULL) {
        WRITE(&out, "\n%" PRId64 " steps of %s %s on %s (%s).\n",
              self->fit != NULL ? self->fit->view.steps : self->settings.steps,
              result->subject != BERTH_SUBJECT_PREDICTION ? "training" : "prediction",
              self->fit != NULL ? "ran" : "would run", result->chosen->name, result->reason);
    } else {
        WRITE(&out, "\nIt would not run: %s.\n", result->reason);
    }
    result->text = out.text;
}
