/* Words the errors and warnings of libberth-io. */
#include "io/report.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/options.h"

void bt_io_make_printable(char *text) {
    for (; *text != '\0'; text++) {
        if ((unsigned char)*text < ' ' || *text == '\x7F') {
            *text = '?';
        }
    }
}

void bt_io_report(berth_context *context, const char *path, berth_status status, const char *format,
                  ...) {
    char message[2048];
    int length = snprintf(message, sizeof message, "%.600s: ", path);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message + length, sizeof message - (size_t)length, format, arguments);
    va_end(arguments);
    bt_io_make_printable(message);
    if (status == BERTH_OK) {
        berth_context_warn(context, message);
    } else {
        berth_context_fail(context, status, message);
    }
}

bool bt_io_report_errno(berth_context *context, const char *path, const char *action) {
    bool is_memory = errno == ENOMEM;
    bt_io_report(context, path, is_memory ? BERTH_ERROR_MEMORY : BERTH_ERROR_DATA,
                 "cannot %s it: %s", action, bt_errno_text().text);
    return is_memory;
}

berth_status bt_io_read_options(berth_context *context, void *options, size_t size,
                                const void *given) {
    bt_error error;
    return bt_options_read(options, size, given, &error) == BERTH_OK
               ? BERTH_OK
               : berth_context_fail(context, error.status, error.message);
}
