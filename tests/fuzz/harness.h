/* What libFuzzer's targets share. Each runs in a folder of its own, where it writes its files. */
#ifndef BERTH_TESTS_FUZZ_HARNESS_H
#define BERTH_TESTS_FUZZ_HARNESS_H

#include <stdlib.h>
#include <string.h>

#include "berth/berth.h"
#include "berth/io.h"

int try_input(const uint8_t *data, size_t size) __asm__("LLVMFuzzerTestOneInput");

/* One that lasts, with one thread. */
berth_context *fuzz_context(void);

void fuzz_write(const char *path, const void *data, size_t size);

/* Adds an entry to a zip archive, or replaces it. */
void fuzz_write_entry(const char *path, const char *name, const void *data, size_t size,
                      bool deflate);

/* Aborts on a failure that has no message, or that blames anything but the input. */
void fuzz_check(berth_status status);

/* Loads data, and reads every element and name of it. */
void fuzz_load(const char *path, const berth_data_options *options);

#endif
