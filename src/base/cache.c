/* Keeps records in files, each with a checksum, and writes them by renaming. */
#include "base/cache.h"

#include <dirent.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/files.h"
#include "base/numbers.h"
#include "base/os.h"

/* So that a measurement made while the machine was busy is not trusted for good. */
enum { LIFETIME_SECONDS = 30 * 24 * 3600 };

enum { PATH_BYTES = 4096, KEY_DIGITS = 16 };

/* A file takes at least this much of a disk, which bounds the number of small ones. */
enum { DISK_BLOCK_BYTES = 4096 };

static const char temporary_ending[] = ".XXXXXX";

typedef struct {
    int64_t written; /* Seconds since 1970. */
    uint64_t checksum;
} record_header;

const char *bt_cache_folder(const char *setting, region *memory) {
    setting = setting != NULL && setting[0] != '\0' ? setting : os_variable("BERTH_CACHE_DIR");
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

static bool join(char path[PATH_BYTES], const char *folder, const char *name, const char *ending) {
    return folder != NULL &&
           snprintf(path, PATH_BYTES, "%s/%s%s", folder, name, ending) < PATH_BYTES;
}

static bool has_expired(int64_t moment) {
    return moment <= (int64_t)time(NULL) - LIFETIME_SECONDS;
}

static bool read_record(const char *path, uint64_t key, record_header *header, void *data,
                        size_t bytes) {
    FILE *file = bt_file_open(path);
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
    return join(path, folder, name, "") && read_record(path, key, &header, data, bytes) &&
           !has_expired(header.written);
}

static void make_folders(char *path) {
    for (char *slash = strchr(path + 1, '/'); slash != NULL; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        bt_folder_create(path);
        *slash = '/';
    }
}

static bool write_record(const char *folder, const char *name, uint64_t key, const void *data,
                         size_t bytes) {
    char path[PATH_BYTES];
    char temporary[PATH_BYTES];
    if (!join(path, folder, name, "") || !join(temporary, folder, name, temporary_ending)) {
        return false;
    }
    make_folders(path);
    FILE *file = bt_file_create_unique(temporary);
    if (file == NULL) {
        return false;
    }
    record_header header = {.written = (int64_t)time(NULL)};
    header.checksum = checksum(key, header.written, data, bytes);
    bool whole =
        fwrite(&header, sizeof header, 1, file) == 1 && fwrite(data, 1, bytes, file) == bytes;
    if (fclose(file) != 0 || !whole || !bt_file_replace(temporary, path)) {
        remove(temporary);
        return false;
    }
    return true;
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
    file_facts facts;
    record_header header;
    if (!join(path, shelf.folder, entry_name(shelf, key).text, "") ||
        !bt_file_inspect(path, &facts) || facts.bytes <= (int64_t)sizeof header ||
        facts.bytes > shelf.max_bytes) {
        return NULL;
    }
    size_t length = (size_t)facts.bytes - sizeof header;
    void *data = malloc(length);
    if (data == NULL || !read_record(path, key, &header, data, length)) {
        free(data);
        return NULL;
    }
    *bytes = length;
    bt_file_touch(path); /* The time of a file is that of its last use. */
    return data;
}

typedef struct {
    char name[KEY_DIGITS + sizeof temporary_ending];
    int64_t used;
    int64_t bytes;
} shelved_file;

/* An entry, or a temporary file that a killed process left. The folder may be one that holds more.
 */
static bool is_ours(const char *name) {
    const char *rest = name + strspn(name, "0123456789abcdef");
    return rest == name + KEY_DIGITS &&
           (rest[0] == '\0' || (rest[0] == '.' && strlen(rest) == strlen(temporary_ending)));
}

static int by_latest_use(const void *left, const void *right) {
    int64_t a = ((const shelved_file *)left)->used;
    int64_t b = ((const shelved_file *)right)->used;
    return (a < b) - (a > b);
}

/* Leaves at most `room` bytes. Another process may be reading a file that goes, and keeps it. */
static void clear_out(const char *folder, DIR *listing, int64_t room) {
    char path[PATH_BYTES];
    LIST(shelved_file) files = {0};
    for (const struct dirent *next = readdir(listing); next != NULL; next = readdir(listing)) {
        file_facts facts;
        bool counts = is_ours(next->d_name) && join(path, folder, next->d_name, "") &&
                      bt_file_inspect(path, &facts);
        shelved_file *added = counts ? LIST_ADD(files) : NULL;
        if (added != NULL) {
            bt_text_append(added->name, sizeof added->name, "%s", next->d_name);
            added->used = facts.changed;
            added->bytes = round_up(facts.bytes, DISK_BLOCK_BYTES);
        }
    }
    if (files.items == NULL) {
        return;
    }
    qsort(files.items, files.count, sizeof *files.items, by_latest_use);
    for (size_t i = 0; i < files.count; i++) {
        if (files.items[i].bytes <= room && !has_expired(files.items[i].used)) {
            room -= files.items[i].bytes;
        } else if (join(path, folder, files.items[i].name, "")) {
            remove(path);
        }
    }
    free(files.items);
}

bool bt_shelf_store(cache_shelf shelf, uint64_t key, const void *data, size_t bytes) {
    char path[PATH_BYTES];
    int64_t room =
        shelf.max_bytes - round_up((int64_t)(sizeof(record_header) + bytes), DISK_BLOCK_BYTES);
    if (bytes == 0 || room < 0 || !join(path, shelf.folder, shelf.name, "")) {
        return false;
    }
    DIR *listing = opendir(path);
    if (listing != NULL) {
        clear_out(path, listing, room);
        closedir(listing);
    }
    return write_record(shelf.folder, entry_name(shelf, key).text, key, data, bytes);
}

bool bt_shelf_is_writable(cache_shelf shelf) {
    char path[PATH_BYTES];
    if (!join(path, shelf.folder, shelf.name, "/")) {
        return false;
    }
    make_folders(path);
    return bt_folder_is_writable(path);
}
