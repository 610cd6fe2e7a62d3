/* Replaces files by way of a temporary one. */
#include "io/saving.h"

#include <errno.h>

berth_status bt_io_begin_saving(berth_context *context, const char *path, temporary_file *file) {
    const named_file place = {context, path};
    *file = (temporary_file){NO_FILE};
    if (bt_path_forbidden(path) != '\0') {
        return FAIL_FILE(&place, "cannot write it: on this system a name cannot have %c",
                         bt_path_forbidden(path));
    }
    if (bt_temporary_open(file, path)) {
        return BERTH_OK;
    }
    return errno == EISDIR
               ? FAIL_FILE(&place, "cannot write it: it is a folder or a device, not a file")
               : FAIL_ERRNO(&place, "write");
}

static bool fill(temporary_file *file, void (*print)(FILE *stream, void *subject), void *subject) {
    FILE *stream = bt_temporary_stream(file);
    if (stream == NULL) {
        return false;
    }
    locale_switch entered = bt_enter_c_locale();
    print(stream, subject);
    bt_leave_c_locale(entered);
    return bt_temporary_commit(file);
}

berth_status bt_io_save_stream(berth_context *context, const char *path,
                               void (*print)(FILE *stream, void *subject), void *subject) {
    temporary_file file;
    berth_status status = bt_io_begin_saving(context, path, &file);
    if (status == BERTH_OK && !fill(&file, print, subject)) {
        status = FAIL_ERRNO(&((named_file){context, path}), "write");
    }
    bt_temporary_close(&file);
    return status;
}

berth_status berth_context_check_writable(berth_context *context, const char *path) {
    HOLD(context);
    if (path == NULL) {
        return berth_context_fail(context, BERTH_ERROR_ARGUMENT,
                                  "berth_context_check_writable: path is NULL");
    }
    temporary_file trial;
    berth_status status = bt_io_begin_saving(context, path, &trial);
    bt_temporary_close(&trial);
    return status;
}
