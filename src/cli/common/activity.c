/* A terminal gets one line that is redrawn and then erased, and a log gets a line now and then. */
#include "cli/common/activity.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "cli/common/system.h"

static const double log_seconds = 5;

/* So that the line does not wrap on a terminal of 80 columns, after which it could not be redrawn.
 */
enum { MAX_DESCRIPTION = 60 };

static struct {
    int drawn_columns;
    time_t logged_at;
} display;

bool errors_reach_terminal(void) {
    const char *term = getenv("TERM");
    return is_terminal(stderr) && (term == NULL || strcmp(term, "dumb") != 0);
}

void clear_activity(void) {
    if (display.drawn_columns > 0) {
        print_aside("\r%*s\r", display.drawn_columns, "");
        display.drawn_columns = 0;
    }
}

static void describe(const berth_activity *activity, char *line, size_t size) {
    char share[16] = "";
    if (!isnan(activity->share)) {
        snprintf(share, sizeof share, " %.0f%%,", floor(100 * activity->share));
    }
    snprintf(line, size, "%.*s:%s %.0f s", MAX_DESCRIPTION, activity->description, share,
             activity->seconds);
    make_printable(line);
}

berth_status show_activity(void *user, const berth_activity *activity) {
    (void)user;
    char line[MAX_DESCRIPTION + 64];
    describe(activity, line, sizeof line);
    if (activity->ended) {
        clear_activity();
    } else if (errors_reach_terminal()) {
        display.drawn_columns = print_aside("\r%-*s", display.drawn_columns, line) - 1;
    } else if (fabs(difftime(time(NULL), display.logged_at)) >= log_seconds) {
        print_aside("%s\n", line);
        display.logged_at = time(NULL);
    }
    return BERTH_OK;
}
