/* Reads Linux's accounts of memory: /proc/meminfo, and control groups of both versions. */
#include "base/host_memory.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/numbers.h"

enum { LINE_BYTES = 1024 };

/* What each version calls things. */
typedef struct {
    const char *mount;
    const char *limits[2];
    const char *usage;
    const char *cached_files[2]; /* In memory.stat. The system gives those up on demand. */
} group_names;

static const group_names version_1 = {"/sys/fs/cgroup/memory",
                                      {"memory.limit_in_bytes"},
                                      "memory.usage_in_bytes",
                                      {"total_inactive_file ", "total_active_file "}};
static const group_names version_2 = {"/sys/fs/cgroup",
                                      {"memory.max", "memory.high"},
                                      "memory.current",
                                      {"inactive_file ", "active_file "}};

static FILE *open_in(const char *folder, const char *name) {
    char path[3 * LINE_BYTES];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    return fopen(path, "re");
}

/* The number after `key`, on the first line that begins with it. */
static int64_t read_number(const char *folder, const char *name, const char *key,
                           int64_t otherwise) {
    const int64_t most = (int64_t)1 << 52; /* Version 1 writes "no limit" as a huge number. */
    FILE *file = name == NULL ? NULL : open_in(folder, name);
    if (file == NULL) {
        return otherwise;
    }
    char line[LINE_BYTES];
    bool found = false;
    while (!found && fgets(line, sizeof line, file) != NULL) {
        found = strncmp(line, key, strlen(key)) == 0;
    }
    fclose(file);
    char *end = NULL;
    int64_t number = found ? strtoll(line + strlen(key), &end, 10) : -1;
    return number < 0 || number > most || end == line + strlen(key) ? otherwise : number;
}

static int64_t left_in_group(const char *folder, const group_names *names) {
    int64_t limit = UNKNOWN_BYTES;
    for (size_t i = 0; i < COUNT_OF(names->limits); i++) {
        limit = min_of(limit, read_number(folder, names->limits[i], "", UNKNOWN_BYTES));
    }
    if (limit == UNKNOWN_BYTES) {
        return limit;
    }
    int64_t used = read_number(folder, names->usage, "", 0);
    for (size_t i = 0; i < COUNT_OF(names->cached_files); i++) {
        used -= read_number(folder, "memory.stat", names->cached_files[i], 0);
    }
    return clamp_to(limit - used, 0, limit);
}

/* A container often has its own group at the top, so folders that are missing are passed over. */
static int64_t left_in_groups(const char *root, const group_names *names, char *group) {
    int64_t left = UNKNOWN_BYTES;
    for (char *end = group + strcspn(group, "\n"); end != NULL; end = strrchr(group, '/')) {
        char folder[2 * LINE_BYTES];
        *end = '\0';
        snprintf(folder, sizeof folder, "%s%s%s", root, names->mount, group);
        left = min_of(left, left_in_group(folder, names));
    }
    return left;
}

int64_t bt_host_free_bytes(const char *root) {
    int64_t kibibytes = read_number(root, "proc/meminfo", "MemAvailable:", -1);
    int64_t left = kibibytes < 0 ? UNKNOWN_BYTES : kibibytes * 1024;
    FILE *groups = open_in(root, "proc/self/cgroup");
    if (groups == NULL) {
        return left;
    }
    char line[LINE_BYTES];
    while (fgets(line, sizeof line, groups) != NULL) {
        char *group = strstr(line, ":/");
        if (group != NULL && strncmp(line, "0::", strlen("0::")) == 0) {
            left = min_of(left, left_in_groups(root, &version_2, group + 1));
        } else if (group != NULL && strstr(line, ":memory:") != NULL) {
            left = min_of(left, left_in_groups(root, &version_1, group + 1));
        }
    }
    fclose(groups);
    return left;
}
