/* Gathers what a report shows, and writes its sections in order. */
#include "io/html/page.h"

#include <stdlib.h>
#include <string.h>

#include "io/saving.h"

/* style.c has this many colours for places. */
enum { COLOUR_COUNT = 6 };

static size_t find_place(const page *self, const char *name) {
    size_t index = 0;
    while (index < self->place_count && strcmp(self->places[index].name, name) != 0) {
        index++;
    }
    return index;
}

short_text bt_html_colour(const page *self, const char *name) {
    size_t index = name == NULL ? self->place_count : find_place(self, name);
    return index < self->place_count ? bt_io_format("c%zu", index % COLOUR_COUNT)
                                     : (short_text){"plain"};
}

void bt_html_place(const page *self, const char *name) {
    size_t index = find_place(self, name);
    bt_html(self->stream, "<span class='place %s'>%s</span>", bt_html_colour(self, name).text,
            name);
    const place *found = index < self->place_count ? &self->places[index] : NULL;
    if (found != NULL && (found->software || found->partly_software)) {
        bt_html(self->stream, " <mark>%ssoftware</mark>", found->software ? "" : "partly ");
    }
}

/* `info` is NULL if it is not known. */
static void add_place(page *self, const char *name, const berth_device_info *info) {
    size_t index = find_place(self, name);
    if (index == self->place_count) {
        self->places[self->place_count++].name = name;
    }
    self->places[index].software |= info != NULL && info->kind == BERTH_DEVICE_SOFTWARE;
}

/* For a device that has done work, so that looking it up loads no driver. */
static void add_used_device(page *self, const char *id) {
    if (strcmp(id, "host") != 0) {
        const berth_device_info *info = NULL;
        berth_context_find_device(self->context, id, &info);
        add_place(self, id, info);
    }
}

static void add_routes(page *self, const berth_explanation *explanation) {
    for (size_t i = 0; i < explanation->route_count; i++) {
        const berth_route *route = explanation->routes[i];
        add_place(self, route->name, route->device);
        if (route->device != NULL) {
            add_place(self, route->device->id, route->device);
        }
    }
    for (size_t i = 0; i < explanation->route_count; i++) {
        const berth_route *route = explanation->routes[i];
        place *whole = &self->places[find_place(self, route->name)];
        for (size_t d = 0; d < route->device_count; d++) {
            size_t part = find_place(self, route->devices[d]);
            whole->partly_software |= part < self->place_count && self->places[part].software;
        }
    }
}

static bool gather_places(page *self) {
    size_t devices = self->history == NULL ? 0 : self->history->device_count;
    size_t transfers = self->transfer_count;
    size_t routes = self->explanation == NULL ? 0 : self->explanation->route_count;
    self->places = calloc(1 + devices + self->op_count + 2 * (transfers + routes), sizeof(place));
    if (self->places == NULL) {
        return false;
    }
    self->place_count = 1;
    self->places[0].name = "cpu"; /* So that it has the same colour in every report. */
    for (size_t i = 0; i < devices; i++) {
        add_used_device(self, self->history->devices[i]);
    }
    for (size_t i = 0; i < self->op_count; i++) {
        if (self->lead != NULL) {
            add_used_device(self, self->ops[i].device);
        } else {
            add_place(self, self->ops[i].device, NULL);
        }
    }
    for (size_t i = 0; i < transfers; i++) {
        add_used_device(self, self->transfers[i].from);
        add_used_device(self, self->transfers[i].to);
    }
    if (self->explanation != NULL) {
        add_routes(self, self->explanation);
    }
    return true;
}

/* An op of the newest program that is a full step of a fit, or else of the one that ran most. */
static const berth_op_record *choose_program(const berth_ledger *ledger) {
    const berth_op_record *busiest = NULL;
    for (size_t i = ledger->op_count; i-- > 0;) {
        const berth_op_record *op = ledger->ops[i];
        if (strcmp(op->program, "train") == 0) {
            return op;
        }
        busiest = busiest == NULL || op->runs > busiest->runs ? op : busiest;
    }
    return busiest;
}

static berth_op_cost cost_of(const berth_op_record *op) {
    return (berth_op_cost){
        .name = op->name,
        .layer = op->layer,
        .device = op->device,
        .reason = op->reason,
        .kernel = op->kernel,
        .flops = op->flops,
        .bytes = op->bytes,
        .time = {op->seconds, op->samples > 0 ? BERTH_SOURCE_MEASURED : BERTH_SOURCE_UNKNOWN}};
}

static int by_op_cost(const void *left, const void *right) {
    const berth_op_cost *a = left;
    const berth_op_cost *b = right;
    if (a->time.seconds != b->time.seconds) {
        return a->time.seconds > b->time.seconds ? -1 : 1;
    }
    return strcmp(a->name, b->name);
}

static bool gather_ops(page *self) {
    const berth_route *route = self->explanation == NULL ? NULL : self->explanation->chosen;
    self->lead = self->ledger == NULL ? NULL : choose_program(self->ledger);
    size_t count = self->lead != NULL ? self->ledger->op_count
                   : route != NULL    ? route->op_count
                                      : 0;
    self->ops = calloc(count + 1, sizeof *self->ops);
    if (self->ops == NULL) {
        return false;
    }
    for (size_t i = 0; i < count; i++) {
        if (self->lead == NULL) {
            self->ops[self->op_count++] = *route->ops[i];
        } else if (self->ledger->ops[i]->program_id == self->lead->program_id) {
            self->ops[self->op_count++] = cost_of(self->ledger->ops[i]);
        }
    }
    qsort(self->ops, self->op_count, sizeof *self->ops, by_op_cost);
    for (size_t i = 0; i < self->op_count; i++) {
        self->op_seconds += self->ops[i].time.seconds;
    }
    self->op_source = self->ops[0].time.source;
    return true;
}

static int by_transfer_cost(const void *left, const void *right) {
    const berth_transfer_record *a = left;
    const berth_transfer_record *b = right;
    return (a->seconds < b->seconds) - (a->seconds > b->seconds);
}

static bool gather_transfers(page *self) {
    self->transfer_count = self->ledger == NULL ? 0 : self->ledger->transfer_count;
    self->transfers = calloc(self->transfer_count + 1, sizeof *self->transfers);
    if (self->transfers == NULL) {
        return false;
    }
    for (size_t i = 0; i < self->transfer_count; i++) {
        self->transfers[i] = *self->ledger->transfers[i];
    }
    qsort(self->transfers, self->transfer_count, sizeof *self->transfers, by_transfer_cost);
    return true;
}

static void print_page(FILE *stream, void *subject) {
    static void (*const sections[])(const page *self) = {
        bt_html_summary, bt_html_curves,  bt_html_classes, bt_html_routes,
        bt_html_sweep,   bt_html_diagram, bt_html_ops,     bt_html_transfers};
    page *self = subject;
    self->stream = stream;
    const berth_config *config = berth_model_config(self->model);
    const char *name = self->title != NULL ? self->title : berth_config_name(config);
    const char *title = name != NULL ? name : berth_config_class(config);
    const char *suffix = name != NULL ? "" : " model";
    bt_html(stream,
            "<!DOCTYPE html>\n<html lang='en'><head><meta charset='utf-8'>\n"
            "<meta name='viewport' content='width=device-width, initial-scale=1'>\n"
            "<meta http-equiv='Content-Security-Policy' "
            "content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
            "<title>%s%s: Berth report</title>\n",
            title, suffix);
    bt_html_style(stream);
    bt_html(stream, "</head><body>\n<header><p>Berth %s report</p><h1>%s%s</h1></header>\n",
            BERTH_VERSION, title, suffix);
    for (size_t i = 0; i < COUNT_OF(sections); i++) {
        sections[i](self);
    }
    bt_html(stream, "</body></html>\n");
}

berth_status berth_model_save_report(berth_model *model, const char *path,
                                     const berth_report_options *options) {
    HOLD(berth_model_context(model));
    TRY(berth_model_status(model));
    berth_report_options settings = berth_report_defaults();
    TRY(bt_io_read_options(berth_model_context(model), &settings, sizeof settings, options));
    page self = {.context = berth_model_context(model),
                 .model = model,
                 .history = berth_model_history(model),
                 .ledger = settings.ledger,
                 .explanation = settings.explanation,
                 .title = settings.title,
                 .failure = settings.failure,
                 .confusion = settings.confusion,
                 .confusion_data = settings.confusion_data};
    if (path == NULL) {
        return berth_context_fail(self.context, BERTH_ERROR_ARGUMENT,
                                  "berth_model_save_report: path is NULL");
    }
    bool gathered = gather_ops(&self) && gather_transfers(&self) && gather_places(&self) &&
                    bt_outline_make(&self.layers, model, self.ops, self.op_count);
    berth_status status = gathered ? bt_io_save_stream(self.context, path, print_page, &self)
                                   : FAIL_ALLOCATION(&self);
    bt_outline_free(&self.layers);
    free(self.places);
    free(self.transfers);
    free(self.ops);
    return status;
}
