/* Draws a progress bar in the manner of Keras's. */
#include "cli/progress.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/os.h"
#include "cli/common/activity.h"
#include "cli/common/system.h"

enum { BAR_CELLS = 20, LINE_BYTES = 4096, USUAL_COLUMNS = 80 };

progress_display open_progress(bool quiet) {
    bool terminal = errors_reach_terminal();
    return (progress_display){.quiet = quiet,
                              .terminal = terminal,
                              .colour = terminal && bt_os_variable("NO_COLOR") == NULL};
}

#define APPEND(line, ...) bt_text_append(line, LINE_BYTES, __VA_ARGS__)

/* The time taken or left, the time of a step, and the scores. */
static void describe(const berth_progress *progress, char line[LINE_BYTES]) {
    double left = (double)(progress->steps_per_epoch - progress->step) * progress->step_seconds;
    double seconds = progress->epoch_ended ? progress->seconds : left;
    if (seconds < 60) {
        APPEND(line, "%.1fs", seconds);
    } else {
        APPEND(line, "%.0f:%02.0f", floor(seconds / 60), floor(fmod(seconds, 60)));
    }
    double milliseconds = progress->step_seconds * 1e3;
    APPEND(line, "%s %.*fms/step", progress->epoch_ended ? "" : " left", milliseconds < 100 ? 2 : 0,
           milliseconds);
    for (size_t i = 0; i < progress->scores->count; i++) {
        double value = progress->scores->values[i];
        bool plain = value == 0 || (fabs(value) >= 1e-3 && fabs(value) < 1e6);
        APPEND(line, plain ? " - %s: %.4f" : " - %s: %.4e", progress->scores->names[i], value);
    }
}

static int terminal_columns(void) {
    int width = terminal_width();
    return width > 0 ? width : USUAL_COLUMNS;
}

static short_text name_epoch(const progress_display *self, const berth_progress *progress) {
    short_text name = {""};
    bt_text_append(name.text, sizeof name.text, "Epoch %" PRId64, progress->epoch);
    if (!self->is_open_ended) {
        bt_text_append(name.text, sizeof name.text, "/%" PRId64, progress->epochs);
    }
    return name;
}

static void draw_bar(progress_display *self, const berth_progress *progress, const char *details) {
    if (progress->epoch != self->epoch) {
        print_aside("%s\n", name_epoch(self, progress).text);
        self->epoch = progress->epoch;
    }
    char bar[BAR_CELLS + 1] = "";
    int64_t filled = progress->step * BAR_CELLS / progress->steps_per_epoch;
    for (int64_t cell = 0; cell < BAR_CELLS; cell++) {
        bar[cell] = cell < filled ? '=' : '.';
    }
    int digits = snprintf(NULL, 0, "%" PRId64, progress->steps_per_epoch);
    /* A line that wraps could not be redrawn, so only the last of an epoch is shown whole. */
    int room =
        progress->epoch_ended ? LINE_BYTES : terminal_columns() - (2 * digits + BAR_CELLS + 6);
    print_aside("\r%*" PRId64 "/%" PRId64 " [%s%s%s] %.*s\033[K%s", digits, progress->step,
                progress->steps_per_epoch, self->colour ? "\033[32m" : "", bar,
                self->colour ? "\033[0m" : "", room > 0 ? room : 0, details,
                progress->epoch_ended ? "\n" : "");
    self->line_open = !progress->epoch_ended;
}

void show_progress(progress_display *self, const berth_progress *progress) {
    if (self->quiet || (!self->terminal && !progress->epoch_ended)) {
        return;
    }
    const double brief_seconds = 2;
    if (self->is_open_ended && !self->line_open && bt_os_now() < self->next_showing) {
        return;
    }
    self->next_showing = progress->epoch_ended ? bt_os_now() + brief_seconds : 0;
    char details[LINE_BYTES] = "";
    describe(progress, details);
    if (self->terminal) {
        draw_bar(self, progress, details);
    } else {
        print_aside("%s - %" PRId64 "/%" PRId64 " - %s\n", name_epoch(self, progress).text,
                    progress->step, progress->steps_per_epoch, details);
    }
}

void begin_loading(progress_display *self) {
    const double unnoticed_seconds = 1;
    self->next_showing = bt_os_now() + unnoticed_seconds;
}

void show_loading(void *display, const char *path, double share) {
    const double pipe_seconds = 5;
    progress_display *self = display;
    if (self->quiet || bt_os_now() < self->next_showing) {
        return;
    }
    if (self->terminal) {
        print_aside("\rReading %.*s: %3.0f%%\033[K",
                    terminal_columns() > 16 ? terminal_columns() - 16 : 0, path, 100 * share);
        self->line_open = true;
        if (share == 1) {
            close_progress(self);
        }
    } else {
        print_aside("Reading %s: %.0f%%\n", path, 100 * share);
        self->next_showing = bt_os_now() + pipe_seconds;
    }
}

void close_progress(progress_display *self) {
    if (self->line_open) {
        print_aside("\n");
        self->line_open = false;
    }
}
