/* The ledger's events. Recording one never fails: one that there is no room for is counted. */
#ifndef BERTH_CORE_DEVICE_TRACE_H
#define BERTH_CORE_DEVICE_TRACE_H

#include "base/memory.h"
#include "berth/ledger.h"

/* All zeros is one that is off. */
typedef struct {
    bool on;
    double origin;            /* The context's time when it began. */
    region memory;            /* The names of phases. Other strings are those of ledger rows. */
    LIST(berth_event) events; /* Their `start` is the context's time. */
    int64_t dropped;
} event_log;

/* Frees the events, and leaves the trace on or off with its time starting at `origin`. */
void bt_trace_clear(event_log *self, double origin);

/* The event's strings must live as long as the ledger. */
void bt_trace_add(event_log *self, berth_event event);

/* Records the host's work from `start`, a time of bt_context_now(), until now. */
PRINTF_LIKE(3) void bt_trace_phase(berth_context *context, double start, const char *format, ...);

/* Marks the events from number `first` on as part of a program's first run. */
void bt_trace_mark_warm_up(event_log *self, size_t first);

/* Gives `view` copies of the events, which `memory` owns. */
berth_status bt_trace_copy(const event_log *self, region *memory, berth_ledger *view,
                           bt_error *error);

#endif
