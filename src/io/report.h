/* Reporting what is wrong with a file. `self` is any struct with a `context` and a `path`. */
#ifndef BERTH_IO_REPORT_H
#define BERTH_IO_REPORT_H

#include "base/hold.h"
#include "base/locales.h"
#include "base/numbers.h"
#include "base/text.h"
#include "berth/functional.h"
#include "berth/io.h"

/* The least that `self` can be. */
typedef struct {
    berth_context *context;
    const char *path;
} named_file;

#define NAMED_FILE(self) ((named_file){(self)->context, (self)->path})

/* The most that deflate can make of one byte. A file that claims more is damaged. */
enum { MAX_INFLATION = 1032 };

/* Records "<path>: <text>" as a failure or, if `status` is BERTH_OK, logs it as a warning. */
PRINTF_LIKE(4)
void bt_io_report(berth_context *context, const char *path, berth_status status, const char *format,
                  ...);

/* Records that `action`, such as "open", failed for the reason in errno. Returns whether that
 * is a lack of memory. */
bool bt_io_report_errno(berth_context *context, const char *path, const char *action);

/* Replaces control characters, by which a name in a file could steer a terminal. */
void bt_io_make_printable(char *text);

#define NO_MEMORY_TEXT "out of host memory"

#define FAIL_AS(self, status, ...) \
    (bt_io_report((self)->context, (self)->path, status, __VA_ARGS__), (berth_status)(status))
#define FAIL_FILE(self, ...) FAIL_AS(self, BERTH_ERROR_DATA, __VA_ARGS__)
#define FAIL_DAMAGED(self, ...) FAIL_FILE(self, "the file is damaged: " __VA_ARGS__)
#define FAIL_ERRNO(self, action) \
    ((berth_status)(bt_io_report_errno((self)->context, (self)->path, action) ? BERTH_ERROR_MEMORY \
                                                                              : BERTH_ERROR_DATA))
#define FAIL_ALLOCATION(self) \
    (berth_context_fail((self)->context, BERTH_ERROR_MEMORY, NO_MEMORY_TEXT), \
     (berth_status)BERTH_ERROR_MEMORY)
#define WARN(self, ...) bt_io_report((self)->context, (self)->path, BERTH_OK, __VA_ARGS__)

/* bt_options_read(), with its failure recorded in the context. */
berth_status bt_io_read_options(berth_context *context, void *options, size_t size,
                                const void *given);

#endif
