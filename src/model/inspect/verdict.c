/* The one line: which route is faster, by how much, why, and from which batch size it is not. */
#include <inttypes.h>
#include <stdio.h>

#include "model/inspect/explainer.h"

/* Steps closer than this are a draw, since a second measurement could swap them. */
static const double draw_ratio = 1.1;

/* An overhead is the cause if it is this much of the slower step. */
static const double telling_share = 0.3;

static bool is_software(const berth_route *view) {
    return view->device != NULL && view->device->kind == BERTH_DEVICE_SOFTWARE;
}

static const char *basis(berth_figure a, berth_figure b) {
    return a.source == b.source ? berth_source_name(a.source) : "partly predicted";
}

static double parts_of(const berth_route *view) {
    return view->compute.seconds + view->transfers.seconds + view->launch.seconds +
           view->waiting.seconds + view->input.seconds;
}

void bt_find_remainders(const explainer *self) {
    for (size_t i = 0; i < self->result->route_count; i++) {
        berth_route *view = &self->findings[i].view;
        view->other = (berth_figure){view->step.seconds - parts_of(view), view->step.source};
    }
}

static const char *describe_cause(const explainer *self) {
    const berth_route *slow = &self->loser->view;
    const berth_route *fast = &self->winner->view;
    if (slow->is_shared) {
        return ": sharing the batch costs more in copies and waits than it saves";
    }
    if (is_software(slow)) {
        return bt_region_format(self->memory, ": %s is software on the CPU, not a GPU",
                                slow->device->id);
    }
    if (slow->compute.source == BERTH_SOURCE_UNKNOWN) {
        return "";
    }
    size_t declined = self->loser->source->fallbacks;
    double crossing = slow->transfers.seconds + slow->waiting.seconds;
    if (declined > 0 && crossing >= telling_share * parts_of(slow)) {
        return bt_region_format(
            self->memory, ": %s declines %zu op%s, and %.0f%% of its step is transfers and waiting",
            slow->device->id, declined, declined == 1 ? "" : "s", 100 * crossing / parts_of(slow));
    }
    const struct {
        const char *name;
        double seconds;
    } overheads[] = {{"launch overhead", slow->launch.seconds},
                     {"transfers", slow->transfers.seconds},
                     {"waiting", slow->waiting.seconds},
                     {"reading its input", slow->input.seconds}};
    size_t largest = 0;
    for (size_t i = 1; i < COUNT_OF(overheads); i++) {
        largest = overheads[i].seconds > overheads[largest].seconds ? i : largest;
    }
    if (overheads[largest].seconds >= telling_share * parts_of(slow)) {
        return bt_region_format(self->memory, ": %.0f%% of the %s step is %s",
                                100 * overheads[largest].seconds / parts_of(slow), slow->name,
                                overheads[largest].name);
    }
    if (!(slow->compute.seconds > fast->compute.seconds && fast->compute.seconds > 0)) {
        return "";
    }
    double rate = self->own.placing.pruned.flops * 1e-9 / fast->compute.seconds;
    double slow_rate = self->own.placing.pruned.flops * 1e-9 / slow->compute.seconds;
    int decimals = slow_rate < 10 ? 2 : 0;
    return bt_region_format(self->memory, ": it computes at %.*f GFLOP/s, against %.*f", decimals,
                            rate, decimals, slow_rate);
}

static const char *describe_win(const explainer *self, const char *side, size_t point) {
    const berth_route *slow = &self->loser->view;
    const berth_route *fast = &self->winner->view;
    if (fast->points[point].step.source == BERTH_SOURCE_UNKNOWN) {
        return bt_region_format(self->memory,
                                " %s does not fit a batch of %" PRId64 ", and %s does.", fast->name,
                                slow->points[point].batch_size, slow->name);
    }
    return bt_region_format(self->memory, " %s wins %s batch %" PRId64 " (%s).", slow->name, side,
                            slow->points[point].batch_size,
                            basis(slow->points[point].step, fast->points[point].step));
}

static const char *describe_crossover(const explainer *self) {
    const berth_route *slow = &self->loser->view;
    const berth_route *fast = &self->winner->view;
    if (slow->point_count < 2 || fast->point_count < 2 || is_software(slow)) {
        return "";
    }
    crossover found = bt_find_crossover(self);
    if (found.point != found.own) {
        return describe_win(self, found.point > found.own ? "from" : "up to", found.point);
    }
    return bt_region_format(self->memory, " %s stays slower up to batch %" PRId64 " (predicted).",
                            slow->name, slow->points[slow->point_count - 1].batch_size);
}

static const char *compare(const explainer *self) {
    const berth_route *slow = &self->loser->view;
    const berth_route *fast = &self->winner->view;
    double ratio = slow->step.seconds / fast->step.seconds;
    if (ratio < draw_ratio) {
        return bt_region_format(
            self->memory, "%s and %s are about as fast at batch %" PRId64 " (%s).", fast->name,
            slow->name, self->settings.batch_size, basis(fast->step, slow->step));
    }
    return bt_region_format(
        self->memory, "%s is %.*fx faster than %s at batch %" PRId64 " (%s)%s.%s", fast->name,
        ratio < 9.95 ? 1 : 0, ratio, slow->name, self->settings.batch_size,
        basis(fast->step, slow->step), describe_cause(self), describe_crossover(self));
}

/* Why the winner is compared with nothing. */
static const char *describe_absence(const explainer *self) {
    for (size_t i = 0; i < self->count; i++) {
        const candidate_placement *other = self->findings[i].source;
        if (other != NULL && other->obstacle != NULL) {
            return bt_region_format(self->memory, "the step %s on %s",
                                    other->obstacle_status == BERTH_ERROR_MEMORY ? "does not fit"
                                                                                 : "cannot run",
                                    other->name.text);
        }
    }
    return discovery_effort(self->scope) > BERTH_EFFORT_RECALL
               ? "there is no other device to compare it with"
               : "no other device has been timed";
}

void bt_write_verdict(explainer *self) {
    const berth_route *chosen = self->result->chosen;
    if (self->winner == NULL && chosen == NULL) {
        self->result->verdict = "The step cannot run as it is set up.";
    } else if (self->winner == NULL) {
        self->result->verdict = bt_region_format(self->memory, "The step has not been timed on %s.",
                                                 self->fit != NULL ? chosen->name : "any device");
    } else if (self->loser == NULL) {
        const berth_route *only = &self->winner->view;
        self->result->verdict = bt_region_format(
            self->memory, "%s takes %s a step at batch %" PRId64 " (%s), and %s.", only->name,
            bt_seconds_text(only->step.seconds).text, self->settings.batch_size,
            berth_source_name(only->step.source), describe_absence(self));
    } else {
        self->result->verdict = compare(self);
    }
}
