/* Finds what memory is left to the machine, to the control groups and under the process's limits.
 */
#include "base/host_memory.h"

#include <errno.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/linux/accounts.h"
#include "base/memory.h"
#include "base/numbers.h"
#include "base/os.h"

/* What each version of control groups calls things. */
static const struct {
    const char *limits[2];
    const char *usage;
    const char *cached_files[2]; /* In memory.stat. The system gives those up on demand. */
} versions[] = {
    [1] = {{"memory.limit_in_bytes"},
           "memory.usage_in_bytes",
           {"total_inactive_file ", "total_active_file "}},
    [2] = {{"memory.max", "memory.high"}, "memory.current", {"inactive_file ", "active_file "}},
};

static int64_t left_in_group(const char *folder, int version) {
    const char *const *limits = versions[version].limits;
    int64_t limit = UNKNOWN_BYTES;
    for (size_t i = 0; i < COUNT_OF(versions->limits) && limits[i] != NULL; i++) {
        limit = min_of(limit, bt_read_account(folder, limits[i], "", 0, UNKNOWN_BYTES));
    }
    if (limit == UNKNOWN_BYTES) {
        return limit;
    }
    int64_t used = bt_read_account(folder, versions[version].usage, "", 0, 0);
    for (size_t i = 0; i < COUNT_OF(versions->cached_files); i++) {
        used -= bt_read_account(folder, "memory.stat", versions[version].cached_files[i], 0, 0);
    }
    return clamp_to(limit - used, 0, limit);
}

static int64_t left_under(const char *root, const struct rlimit *limit, const char *usage) {
    if (limit->rlim_cur == RLIM_INFINITY || limit->rlim_cur > INT64_MAX) {
        return UNKNOWN_BYTES;
    }
    errno = 0;
    int64_t kibibytes = bt_read_account(root, "proc/self/status", usage, 0, -1);
    if (kibibytes < 0) {
        return errno == ENOMEM ? 0 : (int64_t)limit->rlim_cur;
    }
    return max_of((int64_t)limit->rlim_cur - kibibytes * 1024, 0);
}

process_room bt_process_room(const char *root) {
    struct rlimit addresses = {RLIM_INFINITY};
    struct rlimit data = {RLIM_INFINITY};
    getrlimit(RLIMIT_AS, &addresses);
    getrlimit(RLIMIT_DATA, &data);
    process_room mapped = {left_under(root, &addresses, "VmSize:"), "ulimit -v"};
    process_room written = {left_under(root, &data, "VmData:"), "ulimit -d"};
    return written.bytes < mapped.bytes ? written : mapped;
}

int64_t bt_host_free_bytes(const char *root) {
    int64_t kibibytes = bt_read_account(root, "proc/meminfo", "MemAvailable:", 0, -1);
    int64_t left = min_of(kibibytes < 0 ? UNKNOWN_BYTES : kibibytes * 1024,
                          bt_least_in_groups(root, "memory", left_in_group));
    int64_t room = bt_process_room(root).bytes;
    /* Once for the kernels that are generated as a step is recorded, and once for its first run. */
    return room == UNKNOWN_BYTES ? left : clamp_to(room - 2 * (int64_t)LIBRARY_HEADROOM, 0, left);
}

uint64_t bt_os_memory_bytes(void) {
    long pages = sysconf(_SC_PHYS_PAGES);
    long page_size = sysconf(_SC_PAGESIZE);
    return pages > 0 && page_size > 0 ? (uint64_t)pages * (uint64_t)page_size : 0;
}
