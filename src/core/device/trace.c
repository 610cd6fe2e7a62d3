/* Keeps the events of a trace, and copies them out for the application. */
#include "core/device/trace.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/device/context.h"

/* About 13 MB here, and 30 MB of JSON, which a browser opens in seconds. */
enum { MAX_EVENTS = 200000 };

void bt_trace_clear(event_log *self, double origin) {
    free(self->events.items);
    bt_region_free(&self->memory);
    *self = (event_log){.on = self->on, .origin = origin};
}

void bt_trace_add(event_log *self, berth_event event) {
    if (self->on && (self->events.count == MAX_EVENTS || !LIST_PUSH(self->events, event))) {
        self->dropped++;
    }
}

void bt_trace_phase(berth_context *context, double start, const char *format, ...) {
    event_log *self = &context->ledger.trace;
    if (!self->on) {
        return;
    }
    short_text *name =
        self->events.count < MAX_EVENTS ? bt_region_alloc(&self->memory, 1, sizeof *name) : NULL;
    if (name == NULL) {
        self->dropped++;
        return;
    }
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(name->text, sizeof name->text, format, arguments);
    va_end(arguments);
    start = fmax(start, self->origin); /* A callback may begin the trace within a phase. */
    bt_trace_add(self, (berth_event){BERTH_EVENT_PHASE, name->text, .device = "host", .detail = "",
                                     .start = start, .seconds = bt_context_now(context) - start});
}

void bt_trace_mark_warm_up(event_log *self, size_t first) {
    for (size_t i = first; i < self->events.count; i++) {
        self->events.items[i].warm_up = true;
    }
}

berth_status bt_trace_copy(const event_log *self, region *memory, berth_ledger *view,
                           bt_error *error) {
    size_t count = self->events.count;
    berth_event *events = bt_region_alloc(memory, count, sizeof *events);
    const berth_event **list = bt_region_alloc(memory, count, sizeof(berth_event *));
    if (events == NULL || list == NULL) {
        return FAIL_MEMORY(error);
    }
    for (size_t i = 0; i < count; i++) {
        berth_event *event = &events[i];
        *event = self->events.items[i];
        event->name = bt_region_copy(memory, event->name);
        event->device = bt_region_copy(memory, event->device);
        event->detail = bt_region_copy(memory, event->detail);
        /* By way of its end, so that events which touch still do so exactly. */
        double end = event->start + event->seconds - self->origin;
        event->start -= self->origin;
        event->seconds = end - event->start;
        list[i] = event;
    }
    view->event_count = count;
    view->events = list;
    view->dropped_events = self->dropped;
    return bt_region_status(memory, error);
}
