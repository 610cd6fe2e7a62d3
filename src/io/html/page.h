/* The report: what it is made from, and its sections. */
#ifndef BERTH_IO_HTML_PAGE_H
#define BERTH_IO_HTML_PAGE_H

#include "io/html/markup.h"
#include "io/html/outline.h"

/* A device or a route, which has one colour throughout. */
typedef struct {
    const char *name;
    bool software;
    bool partly_software; /* For a route that has some ops on a software device. */
} place;

typedef struct {
    berth_context *context;
    FILE *stream;
    const berth_model *model;
    const berth_history *history; /* This and the next four may be NULL. */
    const berth_ledger *ledger;
    const berth_explanation *explanation;
    const char *title;
    const char *failure;
    const berth_confusion *confusion; /* May be NULL, as may the next. */
    const char *confusion_data;

    /* One step, the costliest op first: the ledger's, or else the chosen route's. */
    berth_op_cost *ops;
    size_t op_count;
    double op_seconds;
    berth_source op_source;      /* That of the costliest, which headings state. */
    const berth_op_record *lead; /* An op of the ledger's program, if they are from there. */

    berth_transfer_record *transfers; /* The ledger's, the costliest first. */
    size_t transfer_count;
    place *places;
    size_t place_count;
    outline layers;
} page;

/* The CSS class that gives a place's colour. */
short_text bt_html_colour(const page *self, const char *name);

/* Writes a place's name after a dot of its colour, and says if it is a software device. */
void bt_html_place(const page *self, const char *name);

/* Each writes nothing if it has nothing to show. */
void bt_html_summary(const page *self);
void bt_html_curves(const page *self);
void bt_html_classes(const page *self);
void bt_html_routes(const page *self);
void bt_html_sweep(const page *self);
void bt_html_diagram(const page *self);
void bt_html_ops(const page *self);
void bt_html_transfers(const page *self);

void bt_html_style(FILE *stream);

#endif
