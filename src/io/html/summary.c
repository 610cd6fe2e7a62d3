/* The top of the report: any error, the verdict, the notes, and the figures of the fit. */
#include "io/html/page.h"

static void put_verdict(const page *self, const berth_explanation *explanation) {
    FILE *stream = self->stream;
    bt_html(stream, "<section id='verdict'><p class='verdict'>%s</p>\n", explanation->verdict);
    if (explanation->note_count > 0) {
        bt_html(stream, "<ul>");
        for (size_t i = 0; i < explanation->note_count; i++) {
            bt_html(stream, "<li>%s</li>\n", explanation->notes[i]->text);
        }
        bt_html(stream, "</ul>");
    }
    bt_html(stream, "</section>\n");
}

static void put_tile(FILE *stream, const char *name, short_text value, short_text remark) {
    bt_html(stream, "<div><dt>%s</dt><dd><b>%s</b> <small>%s</small></dd></div>\n", name,
            value.text, remark.text);
}

static void put_tiles(const page *self, const berth_history *fit) {
    FILE *stream = self->stream;
    bool traced = self->ledger != NULL && self->ledger->event_count > 0;
    bt_html(stream, "<dl class='tiles'>\n");
    put_tile(stream, "Step", bt_html_seconds(fit->step_seconds),
             bt_io_format("measured%s", traced ? ", traced" : ""));
    put_tile(stream, "Start-up", bt_html_seconds(fit->startup_seconds), (short_text){"measured"});
    put_tile(stream, "Steps", bt_html_count((double)fit->steps),
             bt_io_format("of %s samples", bt_html_count((double)fit->batch_size).text));
    put_tile(stream, "Dispatches", bt_html_number(fit->dispatches_per_step),
             bt_io_format("a step, with %s waits", bt_html_number(fit->host_waits_per_step).text));
    put_tile(stream, "Transferred", bt_html_bytes(fit->transfer_bytes_per_step),
             (short_text){"a step, measured"});
    if (self->ledger != NULL) {
        put_tile(stream, "Memory", bt_html_bytes((double)self->ledger->peak_memory_bytes),
                 (short_text){"at its peak, measured"});
    }
    bt_html(stream, "</dl><p><small>A dispatch starts one kernel on a device, and a wait stops the "
                    "host until a device has caught up.</small></p>");
}

static void put_fit(const page *self, const berth_history *fit) {
    FILE *stream = self->stream;
    bt_html(stream, "<section id='fit'><h2>Training</h2><p>On ");
    for (size_t i = 0; i < fit->device_count; i++) {
        bt_html(stream, "%s", i == 0 ? "" : i == 1 ? ", with parts on " : " and ");
        bt_html_place(self, fit->devices[i]);
        if (i == 0) {
            bt_html(stream, " (%s)", fit->reason);
        }
    }
    bt_html(stream, ".</p>\n");
    if (fit->stop_reason != NULL) {
        bt_html(stream, "<p class='%s'>Stopped early: %s.</p>\n",
                fit->found_nan ? "alert" : "plain", fit->stop_reason);
    }
    if (fit->restored_epoch > 0) {
        bt_html(stream, "<p>The model has the weights of epoch %s, which was the best.</p>\n",
                bt_html_count((double)fit->restored_epoch).text);
    }
    if (fit->steps > 0) {
        put_tiles(self, fit);
    }
    bt_html(stream, "</section>\n");
}

void bt_html_summary(const page *self) {
    if (self->failure != NULL) {
        bt_html(self->stream,
                "<section id='failure'><p class='alert'>The run failed: %s.</p></section>\n",
                self->failure);
    }
    if (self->explanation != NULL) {
        put_verdict(self, self->explanation);
    }
    if (self->history != NULL) {
        put_fit(self, self->history);
    }
}
