/* Keeps records in files, each with a checksum, and writes them by renaming. */
#include "base/cache.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/numbers.h"
#include "base/temporary_file.h"

/* So that a measurement made while the machine was busy is not trusted for good. */
enum { LIFETIME_SECONDS = 30 * 24 * 3600 };

enum { KEY_DIGITS = 16 };

/* A file takes at least this much of a disk, which bounds the number of small ones. */
enum { DISK_BLOCK_BYTES = 4096 };

typedef struct {
    int64_t written; /* Seconds since 1970. */
    uint64_t checksum;
} record_header;

const char *bt_cache_folder(const char *setting, region *memory) {
    setting = setting != NULL && setting[0] != '\0' ? setting
                                                    : bt_path_variable("BERTH_CACHE_DIR", memory);
    if (setting != NULL) {
        return strcmp(setting, "off") == 0 ? NULL : bt_region_copy(memory, setting);
    }
    const char *usual = bt_user_cache_folder(memory);
    return usual == NULL ? NULL : bt_region_format(memory, "%s/berth", usual);
}

static uint64_t checksum(uint64_t key, int64_t written, const void *data, size_t bytes) {
    const uint64_t facts[] = {key, (uint64_t)written, bytes};
    return bt_hash(bt_hash(bt_hash_text(HASH_START, BERTH_VERSION), facts, sizeof facts), data,
                   bytes);
}

static bool join(char path[PATH_BYTES], const char *folder, const char *name) {
    return folder != NULL && bt_path_join(folder, name, path);
}

static bool has_expired(int64_t moment) {
    return moment <= (int64_t)time(NULL) - LIFETIME_SECONDS;
}

static bool read_record(const char *path, uint64_t key, record_header *header, void *data,
                        size_t bytes) {
    FILE *file = open_stream(path, OPEN_READ_AT_ONCE);
    if (file == NULL) {
        return false;
    }
    bool whole =
        fread(header, sizeof *header, 1, file) == 1 && fread(data, 1, bytes, file) == bytes;
    fclose(file);
    return whole && header->checksum == checksum(key, header->written, data, bytes);
}

bool bt_cache_read(const char *folder, const char *name, uint64_t key, void *data, size_t bytes) {
    char path[PATH_BYTES];
    record_header header;
    return join(path, folder, name) && read_record(path, key, &header, data, bytes) &&
           !has_expired(header.written);
}

/* Makes each folder on the way to the last name in `path`. */
static void make_folders(char *path) {
    for (char *end = path; (end = strpbrk(end + 1, PATH_SEPARATORS)) != NULL;) {
        char separator = *end;
        *end = '\0';
        bt_folder_create(path);
        *end = separator;
    }
}

static bool write_record(const char *folder, const char *name, uint64_t key, const void *data,
                         size_t bytes) {
    char path[PATH_BYTES];
    if (!join(path, folder, name)) {
        return false;
    }
    make_folders(path);
    record_header header = {.written = (int64_t)time(NULL)};
    header.checksum = checksum(key, header.written, data, bytes);
    temporary_file file;
    bool written = bt_temporary_open_cached(&file, path) &&
                   bt_file_write_at(file.descriptor, &header, sizeof header, 0) &&
                   bt_file_write_at(file.descriptor, data, bytes, sizeof header) &&
                   bt_temporary_commit(&file);
    bt_temporary_close(&file);
    return written;
}

void bt_cache_write(const char *folder, const char *name, uint64_t key, const void *data,
                    size_t bytes) {
    write_record(folder, name, key, data, bytes);
}

static short_text entry_name(cache_shelf shelf, uint64_t key) {
    short_text name;
    snprintf(name.text, sizeof name.text, "%s/%0*" PRIx64, shelf.name, KEY_DIGITS, key);
    return name;
}

void *bt_shelf_load(cache_shelf shelf, uint64_t key, size_t *bytes) {
    *bytes = 0;
    char path[PATH_BYTES];
    record_header header;
    file_facts facts = join(path, shelf.folder, entry_name(shelf, key).text) ? bt_path_inspect(path)
                                                                             : (file_facts){0};
    if (facts.bytes <= (int64_t)sizeof header || facts.bytes > shelf.max_bytes) {
        return NULL;
    }
    size_t length = (size_t)facts.bytes - sizeof header;
    void *data = malloc(length);
    if (data == NULL || !read_record(path, key, &header, data, length)) {
        free(data);
        return NULL;
    }
    *bytes = length;
    bt_path_touch(path); /* The time of a file is that of its last use. */
    return data;
}

typedef struct {
    const char *name;
    int64_t used;
    int64_t bytes;
} shelved_file;

/* An entry, or a temporary file that a killed process left. The folder may be one that holds more.
 */
static bool is_ours(const char *name) {
    return (strspn(name, "0123456789abcdef") == KEY_DIGITS && name[KEY_DIGITS] == '\0') ||
           bt_is_temporary_name(name);
}

static int by_latest_use(const void *left, const void *right) {
    int64_t a = ((const shelved_file *)left)->used;
    int64_t b = ((const shelved_file *)right)->used;
    return (a < b) - (a > b);
}

/* Leaves at most `room` bytes. Another process may be reading a file that goes, and keeps it. */
static void clear_out(const char *folder, const text_list *names, int64_t room) {
    char path[PATH_BYTES];
    LIST(shelved_file) files = {0};
    for (size_t i = 0; i < names->count; i++) {
        bool counts = is_ours(names->items[i]) && join(path, folder, names->items[i]);
        file_facts facts = counts ? bt_path_inspect(path) : (file_facts){PATH_MISSING};
        shelved_file *added = facts.kind != PATH_MISSING ? LIST_ADD(files) : NULL;
        if (added != NULL) {
            *added = (shelved_file){names->items[i], facts.changed,
                                    round_up(facts.bytes, DISK_BLOCK_BYTES)};
        }
    }
    if (files.items == NULL) {
        return;
    }
    qsort(files.items, files.count, sizeof *files.items, by_latest_use);
    for (size_t i = 0; i < files.count; i++) {
        if (files.items[i].bytes <= room && !has_expired(files.items[i].used)) {
            room -= files.items[i].bytes;
        } else if (join(path, folder, files.items[i].name)) {
            bt_path_remove(path);
        }
    }
    free(files.items);
}

bool bt_shelf_store(cache_shelf shelf, uint64_t key, const void *data, size_t bytes) {
    char path[PATH_BYTES];
    int64_t room =
        shelf.max_bytes - round_up((int64_t)(sizeof(record_header) + bytes), DISK_BLOCK_BYTES);
    if (bytes == 0 || room < 0 || !join(path, shelf.folder, shelf.name)) {
        return false;
    }
    text_list names = {0};
    bt_folder_list(path, &names);
    clear_out(path, &names, room);
    bt_texts_free(&names);
    return write_record(shelf.folder, entry_name(shelf, key).text, key, data, bytes);
}

bool bt_shelf_is_writable(cache_shelf shelf) {
    char path[PATH_BYTES];
    if (!join(path, shelf.folder, entry_name(shelf, 0).text)) {
        return false;
    }
    make_folders(path);
    return join(path, shelf.folder, shelf.name) && kind_of_path(path) == PATH_FOLDER &&
           bt_path_is_writable(path);
}
