/* Reads and writes the entries of a .keras file, with libzip. */
#include "io/keras/archive.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "io/zip_errors.h"

enum { CHUNK_BYTES = 32 * 1024 };

/* A fixed day, after the 1980 at which a zip's dates start in every time zone. */
static const time_t entry_time = 315705600;

/* libzip closes the stream that it is given, and so gets one of its own. */
static zip_source_t *make_source(const storage *bytes, zip_error_t *error) {
    if (bytes->memory != NULL) {
        return zip_source_buffer_create(bytes->memory, bytes->size, false, error);
    }
    int copy = fcntl(bytes->descriptor, F_DUPFD_CLOEXEC, 0);
    FILE *stream = copy < 0 || lseek(copy, 0, SEEK_SET) != 0 ? NULL : fdopen(copy, "rb");
    if (stream == NULL) {
        zip_error_set(error, ZIP_ER_OPEN, errno);
    }
    zip_source_t *source = stream == NULL ? NULL : zip_source_filep_create(stream, 0, -1, error);
    if (source == NULL && copy >= 0) {
        (void)(stream != NULL ? fclose(stream) : close(copy));
    }
    return source;
}

berth_status bt_archive_open(archive *self, const storage *bytes) {
    zip_error_t error;
    zip_error_init(&error);
    zip_source_t *source = make_source(bytes, &error);
    self->zip = source == NULL ? NULL : zip_open_from_source(source, ZIP_RDONLY, &error);
    berth_status status = BERTH_OK;
    if (self->zip == NULL) {
        zip_source_free(source);
        status = bt_io_fail_zip(self->context, self->path, "its zip directory", &error);
    }
    zip_error_fini(&error);
    return status;
}

archive_identity bt_archive_identify(const archive *self) {
    static const char *const names[] = {METADATA_ENTRY, CONFIG_ENTRY, WEIGHTS_ENTRY};
    archive_identity identity = {0};
    for (size_t i = 0; self->zip != NULL && i < COUNT_OF(names); i++) {
        zip_stat_t found;
        identity.checksums[i] =
            zip_stat(self->zip, names[i], ZIP_FL_ENC_RAW, &found) == 0 ? found.crc : 0;
    }
    return identity;
}

archive_identity bt_archive_identify_file(const char *path) {
    archive file = {.zip = zip_open(path, ZIP_RDONLY, NULL), .entry.descriptor = -1};
    archive_identity identity = bt_archive_identify(&file);
    bt_archive_close(&file);
    return identity;
}

bool bt_archive_has(const archive *self, const char *name) {
    char path[PATH_BYTES];
    return self->zip != NULL ? zip_name_locate(self->zip, name, ZIP_FL_ENC_RAW) >= 0
                             : bt_io_find_file(self->path, name, path);
}

static void close_entry(archive *self) {
    if (self->entry.entry != NULL) {
        zip_fclose(self->entry.entry);
    }
    if (self->entry.descriptor >= 0) {
        close(self->entry.descriptor);
    }
    free((void *)self->entry.memory);
    self->entry = (storage){.descriptor = -1};
}

/* Memory grows with what the entry really holds, so a false header cannot make Berth take more. */
static berth_status keep(archive *self, const uint8_t *chunk, size_t bytes, size_t *capacity) {
    storage *entry = &self->entry;
    if (entry->size + bytes > *capacity) {
        *capacity = 2 * (entry->size + bytes);
        void *larger = realloc((void *)entry->memory, *capacity);
        if (larger == NULL) {
            return FAIL_MEMORY(self);
        }
        entry->memory = larger;
    }
    memcpy((uint8_t *)entry->memory + entry->size, chunk, bytes);
    return BERTH_OK;
}

/* Reading to the end is what makes libzip verify the checksum. */
static berth_status read_through(archive *self, const char *name, bool inflate, uint64_t limit) {
    uint8_t chunk[CHUNK_BYTES];
    size_t capacity = 0;
    zip_int64_t count = 0;
    while ((count = zip_fread(self->entry.entry, chunk, sizeof chunk)) > 0) {
        if (inflate && self->entry.size + (uint64_t)count > limit) {
            return FAIL_FILE(self, "%s inflates to more than its limit of %" PRIu64 " bytes", name,
                             limit);
        }
        TRY(inflate ? keep(self, chunk, (size_t)count, &capacity) : BERTH_OK);
        self->entry.size += (uint64_t)count;
    }
    return count < 0 ? bt_io_fail_zip(self->context, self->path, name,
                                      zip_file_get_error(self->entry.entry))
                     : BERTH_OK;
}

static berth_status open_in_folder(archive *self, const char *name) {
    char path[PATH_BYTES];
    if (!bt_io_find_file(self->path, name, path)) {
        return FAIL_FILE(self, "it is a folder without %s, and so not an unzipped .keras file",
                         name);
    }
    self->entry.descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    off_t size = self->entry.descriptor < 0 ? -1 : lseek(self->entry.descriptor, 0, SEEK_END);
    if (size < 0) {
        return FAIL_ERRNO(&((archive){self->context, path}), "open");
    }
    self->entry.size = (uint64_t)size;
    return BERTH_OK;
}

berth_status bt_archive_open_entry(archive *self, const char *name, uint64_t limit) {
    close_entry(self);
    if (self->zip == NULL) {
        return open_in_folder(self, name);
    }
    zip_stat_t found;
    if (zip_stat(self->zip, name, ZIP_FL_ENC_RAW, &found) != 0) {
        return FAIL_FILE(self, "it is a zip archive without %s, and so not a whole .keras file",
                         name);
    }
    if (found.comp_method != ZIP_CM_STORE && found.comp_method != ZIP_CM_DEFLATE) {
        return FAIL_FILE(self, "%s is compressed by method %d; zip it again with deflate", name,
                         found.comp_method);
    }
    self->entry.entry = zip_fopen_index(self->zip, found.index, 0);
    if (self->entry.entry == NULL) {
        return bt_io_fail_zip(self->context, self->path, name, zip_get_error(self->zip));
    }
    TRY(read_through(self, name, found.comp_method == ZIP_CM_DEFLATE, limit));
    zip_fclose(self->entry.entry); /* One that has reached its end reads no more. */
    self->entry.entry = zip_fopen_index(self->zip, found.index, 0);
    return self->entry.entry == NULL ? FAIL_MEMORY(self) : BERTH_OK;
}

void bt_archive_close(archive *self) {
    close_entry(self);
    if (self->zip != NULL) {
        zip_discard(self->zip);
    }
}

/* As Keras does, it compresses nothing, so that weights can be read in place. */
static bool add_entry(zip_t *zip, const char *name, const storage *bytes) {
    zip_source_t *source = make_source(bytes, zip_get_error(zip));
    zip_int64_t index = source == NULL ? -1 : zip_file_add(zip, name, source, 0);
    if (index < 0) {
        zip_source_free(source);
        return false;
    }
    return zip_set_file_compression(zip, (zip_uint64_t)index, ZIP_CM_STORE, 0) == 0 &&
           zip_file_set_mtime(zip, (zip_uint64_t)index, entry_time, 0) == 0 &&
           zip_file_set_external_attributes(zip, (zip_uint64_t)index, 0, ZIP_OPSYS_DOS, 0) == 0;
}

berth_status bt_archive_write(temporary_file *file, const text_entry *texts, size_t count,
                              const storage *weights) {
    zip_t *zip = zip_open(file->temporary, ZIP_TRUNCATE, NULL);
    if (zip == NULL) {
        return FAIL_ERRNO(file, "write");
    }
    bool done = true;
    for (size_t i = 0; done && i < count; i++) {
        storage text = {.memory = (const uint8_t *)texts[i].text, .size = strlen(texts[i].text)};
        done = add_entry(zip, texts[i].name, &text);
    }
    if (done && add_entry(zip, WEIGHTS_ENTRY, weights) && zip_close(zip) == 0) {
        return BERTH_OK;
    }
    berth_status status = FAIL_FILE(file, "cannot write it: %s", zip_strerror(zip));
    zip_discard(zip);
    return status;
}
