/* A model as rows to draw: its calls in an order in which they can run, with nested models opened
 * out, and then the parts of a step that are in no layer, such as the loss. */
#ifndef BERTH_IO_HTML_OUTLINE_H
#define BERTH_IO_HTML_OUTLINE_H

#include "io/report.h"

typedef struct {
    char *path;             /* As in the ledger, such as "base/conv2d". */
    const berth_call *call; /* NULL for a part that is in no layer. */
    size_t *sources;        /* The row that gives each input of the call. */
    size_t last_use;        /* The last row that takes its output, or itself. */
    int lane;               /* The column that its output runs down until then. */

    /* A layer that is called again has its ops in its first row. */
    bool repeat;
    berth_figure time;  /* Its source is the least certain of its ops'. */
    const char *device; /* That of its costliest op, or NULL if it has none. */
    bool divided;       /* Whether it also has ops on another. */
} outline_row;

/* All zeros is an empty one. */
typedef struct {
    outline_row *rows;
    size_t count;
    size_t capacity;
    int lane_count;
} outline;

/* `ops` has the costliest first. Returns false if memory ran out. Free the outline even so. */
bool bt_outline_make(outline *self, const berth_model *model, const berth_op_cost *ops,
                     size_t op_count);
void bt_outline_free(outline *self);

/* The row in which a tensor of that name is made, or `count` if there is none. */
size_t bt_outline_find_tensor(const outline *self, const char *tensor);

#endif
