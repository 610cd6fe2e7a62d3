/* Formats error messages. */
#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void bt_error_set(bt_error *error, berth_status status, const char *format, ...) {
    /* An argument may be the old message, so it must survive until the new one is complete. */
    char message[sizeof error->message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    memcpy(error->message, message, strlen(message) + 1);
    error->status = status;
}

void bt_error_prefix(bt_error *error, const char *format, ...) {
    char prefix[sizeof error->message / 4];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(prefix, sizeof prefix, format, arguments);
    va_end(arguments);
    bt_error_set(error, error->status, "%s: %s", prefix, error->message);
}
