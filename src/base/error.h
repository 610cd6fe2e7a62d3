/* The one way in which a failure is described and passed up. */
#ifndef BERTH_BASE_ERROR_H
#define BERTH_BASE_ERROR_H

#include "berth/base.h"

#ifdef __MINGW32__ /* Where "printf" means Microsoft's, which Berth does not use. */
#define PRINTF_STYLE gnu_printf
#else
#define PRINTF_STYLE printf
#endif
#define PRINTF_LIKE(format_index) \
    __attribute__((format(PRINTF_STYLE, format_index, (format_index) + 1)))

/* The message has a fixed size so that running out of memory can be reported too. */
typedef struct {
    berth_status status;
    char message[1024];
} bt_error;

PRINTF_LIKE(3) void bt_error_set(bt_error *error, berth_status status, const char *format, ...);

/* Puts "<text>: " before the message, to say where the failure happened. */
PRINTF_LIKE(2) void bt_error_prefix(bt_error *error, const char *format, ...);

/* Describes a failure and yields its status: `return FAIL(error, status, "...")`. */
#define FAIL(error, status, ...) (bt_error_set(error, status, __VA_ARGS__), (berth_status)(status))
#define FAIL_ARGUMENT(error, ...) FAIL(error, BERTH_ERROR_ARGUMENT, __VA_ARGS__)
#define FAIL_MEMORY(error) FAIL(error, BERTH_ERROR_MEMORY, "out of host memory")

/* Returns a failure to the caller. A function that uses it holds nothing that needs releasing:
 * what it acquires goes straight into an object whose destroy function copes with any prefix. */
#define TRY(call) \
    do { \
        berth_status try_status = (call); \
        if (try_status != BERTH_OK) { \
            return try_status; \
        } \
    } while (0)

#endif
