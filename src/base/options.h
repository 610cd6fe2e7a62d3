/* The structs of options, which later versions may lengthen. */
#ifndef BERTH_BASE_OPTIONS_H
#define BERTH_BASE_OPTIONS_H

#include "base/error.h"

/* Copies a caller's options struct, which begins with its size, over the defaults in `options`.
 * `given` may be NULL, or shorter than `size` because it was compiled against older headers. */
berth_status bt_options_read(void *options, size_t size, const void *given, bt_error *error);

#endif
