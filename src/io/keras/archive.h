/* The zip archive that a .keras file is, or a folder with its entries as files. */
#ifndef BERTH_IO_KERAS_ARCHIVE_H
#define BERTH_IO_KERAS_ARCHIVE_H

#include "base/paths.h"
#include "io/zip_file.h"

#define METADATA_ENTRY "metadata.json"
#define CONFIG_ENTRY "config.json"
#define WEIGHTS_ENTRY "model.weights.h5"

typedef struct {
    berth_context *context;
    const char *path;
    zip_t *zip;    /* If it is NULL, the path is a folder. */
    storage entry; /* The one that was opened last. Its descriptor begins as NO_FILE. */
    zip_cursor cursor;
} archive;

/* Close the archive even if this fails. */
berth_status bt_archive_open(archive *self, const storage *bytes);

/* What tells one saved model from another: the checksums of its entries. Anything else has zeros.
 */
typedef struct {
    uint32_t checksums[3];
} archive_identity;

archive_identity bt_archive_identify(const archive *self);
archive_identity bt_archive_identify_file(const char *path);

bool bt_archive_has(const archive *self, const char *name);

/* Verifies an entry's checksum, and makes it `self->entry`. One that is compressed is inflated into
 * memory, and refused if it is longer than `limit`. */
berth_status bt_archive_open_entry(archive *self, const char *name, uint64_t limit);

void bt_archive_close(archive *self);

typedef struct {
    const char *name;
    char *text;
} text_entry;

/* Writes an archive of the texts and, last, the weights into an empty file, and identifies it. */
berth_status bt_archive_write(named_file file, int descriptor, const text_entry *texts,
                              size_t count, const storage *weights, archive_identity *identity);

#endif
