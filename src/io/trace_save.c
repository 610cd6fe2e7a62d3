/* Writes a ledger's events in Chrome's Trace Event Format, with a thread for each track. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "io/encoding.h"
#include "io/saving.h"
#include "io/text.h"

/* Perfetto takes thread 0 for the kernel's idle task. */
enum { HOST_TRACK = 1, TRANSFER_TRACK, FIRST_DEVICE_TRACK };

static const struct {
    const char *category;
    size_t track;       /* 0 for that of its device. */
    const char *device; /* The keys of the event's `device` and `detail`, if they are written. */
    const char *detail;
} kinds[] = {
    [BERTH_EVENT_PHASE] = {"phase", HOST_TRACK},
    [BERTH_EVENT_STEPS] = {"steps"},
    [BERTH_EVENT_OP] = {"op", .detail = "kernel"},
    [BERTH_EVENT_TRANSFER] = {"transfer", TRANSFER_TRACK, "from", "to"},
};

typedef struct {
    berth_context *context;
    const berth_ledger *ledger;
    FILE *stream;
    const char **devices; /* Those that have a track so far. */
    size_t device_count;
} trace_writer;

/* The inside of a JSON string. */
static void put_text(FILE *stream, const char *text) {
    while (*text != '\0') {
        size_t length = bt_utf8_length(text);
        if (length == 0) {
            fputs("\\ufffd", stream);
        } else if ((unsigned char)*text < ' ' || strchr("\"\\\x7F", *text) != NULL) {
            fprintf(stream, "\\u%04x", (unsigned)*text);
        } else {
            fwrite(text, 1, length, stream);
        }
        text += length == 0 ? 1 : length;
    }
}

static void put_argument(FILE *stream, const char *key, const char *text) {
    if (key != NULL) {
        fprintf(stream, ",\"%s\":\"", key);
        put_text(stream, text);
        fputc('"', stream);
    }
}

static void name_track(FILE *stream, size_t track, const char *name) {
    fprintf(stream, ",\n{\"ph\":\"M\",\"pid\":1,\"tid\":%zu,\"name\":\"thread_name\",", track);
    fputs("\"args\":{\"name\":\"", stream);
    put_text(stream, name);
    fputs("\"}}", stream);
}

/* Names the track when it is first met. */
static size_t device_track(trace_writer *self, const char *id) {
    size_t index = 0;
    while (index < self->device_count && strcmp(self->devices[index], id) != 0) {
        index++;
    }
    if (index == self->device_count) {
        self->devices[self->device_count++] = id;
        const berth_device_info *info = NULL;
        berth_context_find_device(self->context, id, &info);
        bool software = info != NULL && info->kind == BERTH_DEVICE_SOFTWARE;
        name_track(self->stream, FIRST_DEVICE_TRACK + index,
                   bt_io_format("%s%s", id, software ? " (software)" : "").text);
    }
    return FIRST_DEVICE_TRACK + index;
}

static void put_event(trace_writer *self, const berth_event *event) {
    FILE *stream = self->stream;
    size_t track = kinds[event->kind].track;
    track = track != 0 ? track : device_track(self, event->device);
    /* Rounding both ends, and not the length, keeps neighbours from overlapping. */
    double start_ns = round(event->start * 1e9);
    double end_ns = round((event->start + event->seconds) * 1e9);
    fprintf(stream, ",\n{\"ph\":\"X\",\"pid\":1,\"tid\":%zu,\"ts\":%.3f,\"dur\":%.3f,", track,
            start_ns / 1e3, (end_ns - start_ns) / 1e3);
    fprintf(stream, "\"cat\":\"%s\",\"name\":\"", kinds[event->kind].category);
    put_text(stream, event->name);
    fprintf(stream, "%s\",\"args\":{\"warm_up\":%s", event->warm_up ? " (warm-up)" : "",
            event->warm_up ? "true" : "false");
    put_argument(stream, kinds[event->kind].device, event->device);
    put_argument(stream, kinds[event->kind].detail, event->detail);
    if (event->runs > 0) {
        fprintf(stream, ",\"runs\":%" PRId64, event->runs);
    }
    if (event->bytes > 0) {
        fprintf(stream, ",\"bytes\":%" PRIu64, event->bytes);
    }
    fputs("}}", stream);
}

static void print_trace(FILE *stream, void *subject) {
    trace_writer *self = subject;
    const berth_ledger *ledger = self->ledger;
    self->stream = stream;
    fputs("{\"traceEvents\":[\n"
          "{\"ph\":\"M\",\"pid\":1,\"name\":\"process_name\",\"args\":{\"name\":\"Berth\"}}",
          stream);
    name_track(stream, HOST_TRACK, "host");
    name_track(stream, TRANSFER_TRACK, "transfers");
    /* Of two slices that start together a viewer takes the first to hold the second, so those that
     * ended last go first. */
    for (size_t i = ledger->event_count; i-- > 0;) {
        const berth_event *event = ledger->events[i];
        if (event->kind > 0 && (size_t)event->kind < COUNT_OF(kinds)) {
            put_event(self, event);
        }
    }
    fprintf(stream,
            "\n],\"otherData\":{\"berth_version\":\"%s\",\"dropped_events\":%" PRId64 "}}\n",
            BERTH_VERSION, ledger->dropped_events);
}

berth_status berth_trace_save(berth_context *context, const char *path,
                              const berth_ledger *ledger) {
    HOLD(context);
    if (context == NULL || path == NULL || ledger == NULL) {
        return berth_context_fail(context, BERTH_ERROR_ARGUMENT,
                                  "berth_trace_save: the path or the ledger is NULL");
    }
    trace_writer writer = {context, ledger,
                           .devices = calloc(ledger->event_count + 1, sizeof(const char *))};
    if (writer.devices == NULL) {
        return FAIL_ALLOCATION(&writer);
    }
    berth_status status = bt_io_save_stream(context, path, print_trace, &writer);
    free(writer.devices);
    if (status == BERTH_OK && ledger->dropped_events > 0) {
        bt_io_report(context, path, BERTH_OK,
                     "the trace was full, and lacks the last %" PRId64 " events",
                     ledger->dropped_events);
    }
    return status;
}
