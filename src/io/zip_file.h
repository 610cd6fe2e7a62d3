/* Zip archives, as .keras and NPZ files are. libzip reaches their bytes only through a storage. */
#ifndef BERTH_IO_ZIP_FILE_H
#define BERTH_IO_ZIP_FILE_H

#include "io/storage.h"

/* Where libzip is in a storage. It must stay in place for as long as libzip has its source. */
typedef struct {
    storage bytes;
    uint64_t reading_at;
    uint64_t writing_at;
    zip_error_t error;
} zip_cursor;

/* A source over the cursor's bytes, or NULL. Writing to it needs an empty file. */
zip_source_t *bt_zip_source(zip_cursor *cursor, zip_error_t *error);

/* Opens those bytes as an archive, with libzip's flags; or returns NULL. `error` may be NULL. */
zip_t *bt_zip_open(zip_cursor *cursor, int flags, zip_error_t *error);

/* The same for reading, with a failure put into words. */
berth_status bt_zip_read(named_file file, zip_cursor *cursor, zip_t **zip);

/* Opens an entry that is stored or deflated, and says what it is. Messages call it `what`. */
berth_status bt_zip_open_entry(named_file file, zip_t *zip, uint64_t index, const char *what,
                               zip_stat_t *facts, zip_file_t **entry);

/* Records why `what` cannot be read: for a fault of the system, or of the file. It never returns
 * BERTH_OK. */
berth_status bt_zip_fail(named_file file, const char *what, zip_error_t *error);

#endif
