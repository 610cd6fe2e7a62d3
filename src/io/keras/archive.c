/* Reads and writes the entries of a .keras file, with libzip. */
#include "io/keras/archive.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { CHUNK_BYTES = 32 * 1024 };

/* A fixed day, after the 1980 at which a zip's dates start in every time zone. */
static const time_t entry_time = 315705600;

berth_status bt_archive_open(archive *self, const storage *bytes) {
    self->cursor = (zip_cursor){*bytes};
    return bt_zip_read(NAMED_FILE(self), &self->cursor, &self->zip);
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

static archive_identity identify_bytes(const storage *bytes) {
    archive file = {.entry.descriptor = NO_FILE, .cursor.bytes = *bytes};
    file.zip = bt_zip_open(&file.cursor, ZIP_RDONLY, NULL);
    archive_identity identity = bt_archive_identify(&file);
    bt_archive_close(&file);
    return identity;
}

archive_identity bt_archive_identify_file(const char *path) {
    storage bytes;
    if (!bt_storage_open(&bytes, path)) {
        return (archive_identity){0};
    }
    archive_identity identity = identify_bytes(&bytes);
    bt_file_close(bytes.descriptor);
    return identity;
}

bool bt_archive_has(const archive *self, const char *name) {
    char path[PATH_BYTES];
    return self->zip != NULL ? zip_name_locate(self->zip, name, ZIP_FL_ENC_RAW) >= 0
                             : bt_path_find_file(self->path, name, path);
}

static void close_entry(archive *self) {
    if (self->entry.entry != NULL) {
        zip_fclose(self->entry.entry);
    }
    bt_file_close(self->entry.descriptor);
    free((void *)self->entry.memory);
    self->entry = (storage){.descriptor = NO_FILE};
}

/* Memory grows with what the entry really holds, so a false header cannot make Berth take more. */
static berth_status keep(archive *self, const uint8_t *chunk, size_t bytes, size_t *capacity) {
    storage *entry = &self->entry;
    if (!bt_block_reserve(&entry->memory, capacity, entry->size + bytes)) {
        return FAIL_ALLOCATION(self);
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
    return count < 0 ? bt_zip_fail(NAMED_FILE(self), name, zip_file_get_error(self->entry.entry))
                     : BERTH_OK;
}

static berth_status open_in_folder(archive *self, const char *name) {
    char path[PATH_BYTES];
    if (!bt_path_find_file(self->path, name, path)) {
        return FAIL_FILE(self, "it is a folder without %s, and so not an unzipped .keras file",
                         name);
    }
    return bt_storage_open(&self->entry, path)
               ? BERTH_OK
               : FAIL_ERRNO(&((named_file){self->context, path}), "open");
}

berth_status bt_archive_open_entry(archive *self, const char *name, uint64_t limit) {
    close_entry(self);
    if (self->zip == NULL) {
        return open_in_folder(self, name);
    }
    zip_int64_t index = zip_name_locate(self->zip, name, ZIP_FL_ENC_RAW);
    if (index < 0) {
        return FAIL_FILE(self, "it is a zip archive without %s, and so not a whole .keras file",
                         name);
    }
    zip_stat_t found;
    TRY(bt_zip_open_entry(NAMED_FILE(self), self->zip, (uint64_t)index, name, &found,
                          &self->entry.entry));
    TRY(read_through(self, name, found.comp_method == ZIP_CM_DEFLATE, limit));
    zip_fclose(self->entry.entry); /* One that has reached its end reads no more. */
    self->entry.entry = zip_fopen_index(self->zip, found.index, 0);
    return self->entry.entry == NULL ? FAIL_ALLOCATION(self) : BERTH_OK;
}

void bt_archive_close(archive *self) {
    close_entry(self);
    if (self->zip != NULL) {
        zip_discard(self->zip);
    }
}

/* As Keras does, it compresses nothing, so that weights can be read in place. */
static bool add_entry(zip_t *zip, const char *name, zip_source_t *source) {
    zip_int64_t index = source == NULL ? -1 : zip_file_add(zip, name, source, 0);
    if (index < 0) {
        zip_source_free(source);
        return false;
    }
    return zip_set_file_compression(zip, (zip_uint64_t)index, ZIP_CM_STORE, 0) == 0 &&
           zip_file_set_mtime(zip, (zip_uint64_t)index, entry_time, 0) == 0 &&
           zip_file_set_external_attributes(zip, (zip_uint64_t)index, 0, ZIP_OPSYS_DOS, 0) == 0;
}

berth_status bt_archive_write(named_file file, int descriptor, const text_entry *texts,
                              size_t count, const storage *weights, archive_identity *identity) {
    zip_cursor input = {*weights};
    zip_cursor output = {.bytes.descriptor = descriptor};
    zip_t *zip = bt_zip_open(&output, ZIP_TRUNCATE, NULL);
    if (zip == NULL) {
        return FAIL_ALLOCATION(&file);
    }
    bool done = true;
    for (size_t i = 0; done && i < count; i++) {
        const char *text = texts[i].text;
        done = add_entry(zip, texts[i].name, zip_source_buffer(zip, text, strlen(text), false));
    }
    if (done && add_entry(zip, WEIGHTS_ENTRY, bt_zip_source(&input, zip_get_error(zip))) &&
        zip_close(zip) == 0) {
        *identity = identify_bytes(&output.bytes);
        return BERTH_OK;
    }
    berth_status status = FAIL_FILE(&file, "cannot write it: %s", zip_strerror(zip));
    zip_discard(zip);
    return status;
}
