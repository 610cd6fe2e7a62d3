/* How much memory Berth may take, on a device and on the host. */
#ifndef BERTH_CORE_DEVICE_CAPACITY_H
#define BERTH_CORE_DEVICE_CAPACITY_H

#include "core/device/context.h"

/* Drivers, code, the desktop and Berth's own records need the rest. */
enum { USABLE_PERCENT = 90 };

/* Asking what is free means reading several files, which so little is not worth. */
enum { UNASKED_BYTES = 8 << 20 };

typedef struct {
    int64_t bytes;
    int64_t whole;      /* What it is USABLE_PERCENT of, */
    const char *source; /* and what that is. */
} capacity;

/* What Berth may hold on a device in all, by its size and the context's limit; and, if it `asks`,
 * by what is free there. */
capacity bt_device_capacity(const device *self, bool asks);

/* The bytes that the context's limit still leaves, over all its devices. */
int64_t bt_context_spare_bytes(const berth_context *context);

#endif
