/* Reports errors, and opens and closes a program's dealings with the library. */
#include "cli/common/program.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/files.h"
#include "cli/common/activity.h"

int print_aside(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int bytes = vfprintf(stderr, format, arguments);
    va_end(arguments);
    fflush(stderr);
    return bytes;
}

void print_notice(const char *kind, const char *format, va_list arguments) {
    char text[16384];
    vsnprintf(text, sizeof text, format, arguments);
    for (char *next = text; *next != '\0'; next++) {
        *next = (char)((unsigned char)*next < ' ' && *next != '\n' ? '?' : *next);
    }
    clear_activity();
    print_aside("%s: %s\n", kind, text);
}

void make_printable(char *text) {
    for (; *text != '\0'; text++) {
        *text = (char)((unsigned char)*text < ' ' ? '?' : *text);
    }
}

void print_fact(const char *heading, const char *format, ...) {
    char text[4096];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    make_printable(text);
    printf("%-11s %s\n", heading, text);
}

static struct {
    char *text;
    size_t size;
} held;

void hold_errors(char *buffer, size_t size) {
    held.text = buffer;
    held.size = size;
}

void report_error(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    if (held.text != NULL) {
        vsnprintf(held.text, held.size, format, arguments);
    } else {
        print_notice("error", format, arguments);
    }
    va_end(arguments);
}

outcome check(const berth_context *context, berth_status status) {
    if (status == BERTH_OK) {
        return EXIT_DONE;
    }
    report_error("%s", context != NULL ? berth_error_message(context) : berth_status_name(status));
    return status == BERTH_ERROR_MEMORY || status == BERTH_ERROR_DEVICE ? EXIT_FAILED
                                                                        : EXIT_BAD_INPUT;
}

PRINTF_LIKE(1) static void print_warning(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    print_notice("warning", format, arguments);
    va_end(arguments);
}

static void log_warnings(void *user, berth_log_level level, const char *message) {
    (void)user;
    if (level == BERTH_LOG_WARNING) {
        print_warning("%s", message);
    }
}

outcome open_context(context_request request, berth_context **context) {
    /* Outside a desktop session Mesa's device-select layer has no display to choose by, and prints
     * an error on finding that out. A program may turn it off; the library must not. */
#ifndef _WIN32
    if (getenv("XDG_RUNTIME_DIR") == NULL && getenv("MESA_VK_DEVICE_SELECT") == NULL) {
        setenv("NODEVICE_SELECT", "1", 0);
    }
#endif
    berth_context_options options = berth_context_defaults();
    options.threads = request.threads;
    options.deterministic = request.deterministic;
    options.tuning_seconds = request.tuning_seconds;
    options.memory_limit = request.memory_limit;
    options.log = request.quiet ? NULL : log_warnings;
    options.on_activity = request.quiet ? NULL : show_activity;
    return check(NULL, berth_context_create(&options, context));
}

/* A reader that closed its pipe wanted no more, and an earlier failure is the one to tell of. */
int exit_status(outcome result) {
    result = result == EXIT_EARLY ? EXIT_DONE : result;
    if ((fflush(stdout) != 0 || ferror(stdout)) && !bt_pipe_was_closed() && result == EXIT_DONE) {
        return FAILED("cannot write to standard output: %s", strerror(errno));
    }
    return result;
}
