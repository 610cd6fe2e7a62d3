/* The structs of options, which later versions may lengthen. */
#ifndef BERTH_BASE_OPTIONS_H
#define BERTH_BASE_OPTIONS_H

#include "base/error.h"

/* Fills a caller's struct of `size` bytes from `defaults`, and sets its first field to that size.
 * Fields that this version does not know become zeros. */
void bt_options_init(void *options, size_t size, const void *defaults, size_t known_size);

/* Copies a caller's options struct, which begins with its size, over the defaults in `options`.
 * `given` may be NULL, or shorter than `size` because it was compiled against older headers. */
berth_status bt_options_read(void *options, size_t size, const void *given, bt_error *error);

#endif
