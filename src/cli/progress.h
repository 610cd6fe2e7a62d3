/* Shows how loading and training are going, on standard error. */
#ifndef BERTH_CLI_PROGRESS_H
#define BERTH_CLI_PROGRESS_H

#include "cli/common/program.h"

typedef struct {
    bool quiet;
    bool terminal; /* A terminal gets a bar that is redrawn, and a pipe one line an epoch. */
    bool colour;
    bool is_open_ended;  /* If so, epochs that follow each other quickly are left out. */
    int64_t epoch;       /* The last one shown. */
    bool line_open;      /* Whether a bar is waiting to be redrawn. */
    double next_showing; /* For a load or such a fit, by the monotonic clock. */
} progress_display;

progress_display open_progress(bool quiet);
void show_progress(progress_display *self, const berth_progress *progress);

/* The second is a berth_load_callback, which shows nothing of a load that is soon over. */
void begin_loading(progress_display *self);
void show_loading(void *display, const char *path, double share);

/* Ends a bar that is still open, so that what is printed next starts on its own line. */
void close_progress(progress_display *self);

#endif
