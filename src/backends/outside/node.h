/* An operation as an application's backend sees it. */
#ifndef BERTH_BACKENDS_OUTSIDE_NODE_H
#define BERTH_BACKENDS_OUTSIDE_NODE_H

#include "berth/node.h"
#include "core/types/operation.h"

struct berth_node {
    const operation *op;
    const berth_node *parts; /* Those of a fused op. */
    bt_error *misuse;        /* Takes the first request for something that the op lacks. */
};

typedef struct {
    berth_node whole;
    berth_node parts[MAX_FUSED_PARTS];
} node_view;

/* The view must not move afterwards. */
void bt_node_view_init(node_view *view, const operation *op, bt_error *misuse);

typedef enum { AS_INTEGER, AS_NUMBER, AS_WORD, AS_AXES } attribute_form;

/* How an attribute is stored. An enum is a word, and axes have the rank of a copy's box. */
typedef enum {
    STORED_BOOL,
    STORED_INT32,
    STORED_UINT32,
    STORED_INT64,
    STORED_FLOAT,
    STORED_DOUBLE,
    STORED_ENUM,
    STORED_AXES
} attribute_storage;

typedef struct {
    const char *name; /* NULL ends a list. */
    attribute_storage storage;
    size_t offset; /* In op_attributes. */
    const char *const *words;
} attribute;

/* The public attributes of an op. */
const attribute *bt_op_attributes(op_kind kind);

attribute_form bt_attribute_form(const attribute *field);

#endif
