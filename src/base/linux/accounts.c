/* Finds numbers in Linux's files, and walks the process's control groups. */
#include "base/linux/accounts.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/numbers.h"

enum { LINE_BYTES = 1024 };

static FILE *open_in(const char *folder, const char *name) {
    char path[3 * LINE_BYTES];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    return fopen(path, "re");
}

int64_t bt_read_account(const char *folder, const char *name, const char *key, int skipped,
                        int64_t otherwise) {
    const int64_t most = (int64_t)1 << 52; /* Version 1 writes "no limit" as a huge number. */
    FILE *file = open_in(folder, name);
    if (file == NULL) {
        return otherwise;
    }
    char line[LINE_BYTES];
    bool found = false;
    while (!found && fgets(line, sizeof line, file) != NULL) {
        found = strncmp(line, key, strlen(key)) == 0;
    }
    fclose(file);
    int64_t number = -1;
    char *end = line + strlen(key);
    for (int i = 0; found && i <= skipped; i++) {
        const char *start = end;
        number = strtoll(start, &end, 10);
        found = end != start;
    }
    return found && number >= 0 && number <= most ? number : otherwise;
}

/* A container often has its own group at the top, so folders that are missing are passed over. */
static int64_t least_above(const char *mount, char *group, int version,
                           group_allowance *allowance) {
    int64_t least = INT64_MAX;
    for (char *end = group + strcspn(group, "\n"); end != NULL; end = strrchr(group, '/')) {
        char folder[2 * LINE_BYTES];
        *end = '\0';
        snprintf(folder, sizeof folder, "%s%s", mount, group);
        least = min_of(least, allowance(folder, version));
    }
    return least;
}

/* In version 1 a line is such as "4:cpu,cpuacct:/docker/abc". */
static bool lists_controller(const char *line, const char *group, const char *controller) {
    size_t length = strlen(controller);
    for (const char *name = line; name < group; name += strcspn(name, ":,") + 1) {
        if (strcspn(name, ":,") == length && strncmp(name, controller, length) == 0) {
            return true;
        }
    }
    return false;
}

int64_t bt_least_in_groups(const char *root, const char *controller, group_allowance *allowance) {
    int64_t least = INT64_MAX;
    FILE *groups = open_in(root, "proc/self/cgroup");
    if (groups == NULL) {
        return least;
    }
    char line[LINE_BYTES];
    while (fgets(line, sizeof line, groups) != NULL) {
        char *group = strstr(line, ":/");
        bool is_unified = strncmp(line, "0::", strlen("0::")) == 0;
        if (group != NULL && (is_unified || lists_controller(line, group, controller))) {
            char mount[LINE_BYTES];
            snprintf(mount, sizeof mount, "%s/sys/fs/cgroup/%s", root,
                     is_unified ? "" : controller);
            least = min_of(least, least_above(mount, group + 1, is_unified ? 2 : 1, allowance));
        }
    }
    fclose(groups);
    return least;
}
