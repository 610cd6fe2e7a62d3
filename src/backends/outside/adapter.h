/* Puts an application's berth_backend behind the core's vtable, which is then free to change. */
#ifndef BERTH_BACKENDS_OUTSIDE_ADAPTER_H
#define BERTH_BACKENDS_OUTSIDE_ADAPTER_H

#include "core/device/backend.h"

enum { MAX_BACKEND_NAME = 15 };

/* It lives in its context's region. */
typedef struct {
    berth_context *context;
    berth_backend functions;
    device_capabilities *capabilities; /* Of each device, once it is loaded. */
} outside_driver;

/* Its `load` expects to find an outside_driver already in `*driver`. */
extern const backend bt_outside_backend;

#endif
