/* Replacing a user's file, with the failures put into words. */
#ifndef BERTH_IO_SAVING_H
#define BERTH_IO_SAVING_H

#include "base/temporary_file.h"
#include "io/report.h"

/* Opens the temporary file that is to replace `path`. Close it even if this fails. */
berth_status bt_io_begin_saving(berth_context *context, const char *path, temporary_file *file);

/* Replaces a file with what `print` writes, in the C locale. It need not check for errors. */
berth_status bt_io_save_stream(berth_context *context, const char *path,
                               void (*print)(FILE *stream, void *subject), void *subject);

#endif
