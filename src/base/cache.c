/* Keeps records in files, each with a checksum, and writes them by renaming. */
#include "base/cache.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

/* So that a measurement made while the machine was busy is not trusted for good. */
enum { LIFETIME_SECONDS = 30 * 24 * 3600 };

enum { PATH_BYTES = 4096 };

typedef struct {
    int64_t written; /* Seconds since 1970. */
    uint64_t checksum;
} record_header;

uint64_t bt_hash(uint64_t hash, const void *data, size_t bytes) {
    for (size_t i = 0; i < bytes; i++) {
        hash = (hash ^ ((const uint8_t *)data)[i]) * UINT64_C(0x100000001B3);
    }
    return hash;
}

uint64_t bt_hash_text(uint64_t hash, const char *text) {
    return bt_hash(hash, text, strlen(text) + 1);
}

static const char *variable(const char *name) {
    const char *value = getenv(name);
    return value == NULL || value[0] == '\0' ? NULL : value;
}

const char *bt_cache_folder(const char *setting, region *memory) {
    setting = setting != NULL && setting[0] != '\0' ? setting : variable("BERTH_CACHE_DIR");
    if (setting != NULL) {
        return strcmp(setting, "off") == 0 ? NULL : bt_region_copy(memory, setting);
    }
    if (variable("XDG_CACHE_HOME") != NULL) {
        return bt_region_format(memory, "%s/berth", variable("XDG_CACHE_HOME"));
    }
    return variable("HOME") == NULL ? NULL
                                    : bt_region_format(memory, "%s/.cache/berth", variable("HOME"));
}

static uint64_t checksum(uint64_t key, int64_t written, const void *data, size_t bytes) {
    uint64_t hash = bt_hash(bt_hash_text(HASH_START, BERTH_VERSION), &key, sizeof key);
    return bt_hash(bt_hash(hash, &written, sizeof written), data, bytes);
}

static bool join(char path[PATH_BYTES], const char *folder, const char *name, const char *ending) {
    return folder != NULL && snprintf(path, PATH_BYTES, "%s/%s%s", folder, name, ending) < PATH_BYTES;
}

bool bt_cache_read(const char *folder, const char *name, uint64_t key, void *data, size_t bytes) {
    char path[PATH_BYTES];
    /* Without blocking, in case it is a pipe. */
    int file = join(path, folder, name, "") ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
    if (file < 0) {
        return false;
    }
    record_header header;
    bool whole = read(file, &header, sizeof header) == (ssize_t)sizeof header &&
                 read(file, data, bytes) == (ssize_t)bytes;
    close(file);
    return whole && header.checksum == checksum(key, header.written, data, bytes) &&
           header.written > (int64_t)time(NULL) - LIFETIME_SECONDS;
}

static void make_folders(char *path) {
    for (char *slash = strchr(path + 1, '/'); slash != NULL; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, S_IRWXU);
        *slash = '/';
    }
}

void bt_cache_write(const char *folder, const char *name, uint64_t key, const void *data,
                    size_t bytes) {
    char path[PATH_BYTES];
    char draft[PATH_BYTES];
    if (!join(path, folder, name, "") || !join(draft, folder, name, ".XXXXXX")) {
        return;
    }
    make_folders(path);
    int file = mkstemp(draft);
    if (file < 0) {
        return;
    }
    record_header header = {.written = (int64_t)time(NULL)};
    header.checksum = checksum(key, header.written, data, bytes);
    bool whole = write(file, &header, sizeof header) == (ssize_t)sizeof header &&
                 write(file, data, bytes) == (ssize_t)bytes;
    if (close(file) != 0 || !whole || rename(draft, path) != 0) {
        unlink(draft);
    }
}
