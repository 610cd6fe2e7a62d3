/* The processor's name, and the cores that a thread may use, on Linux. */
#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier): for the affinity calls. */

#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <unistd.h>

#include "base/linux/accounts.h"
#include "base/numbers.h"
#include "base/os.h"
#include "base/threads.h"

short_text bt_os_cpu_name(void) {
    short_text name = {"CPU"};
    FILE *file = fopen("/proc/cpuinfo", "r");
    if (file == NULL) {
        return name;
    }
    char line[256];
    while (fgets(line, sizeof line, file) != NULL) {
        if (sscanf(line, "model name : %191[^\n]", name.text) == 1) {
            break;
        }
    }
    fclose(file);
    return name;
}

void bt_thread_set_cores(const int *cores, size_t count) {
    cpu_set_t allowed;
    CPU_ZERO(&allowed);
    for (size_t i = 0; i < count; i++) {
        CPU_SET((size_t)cores[i], &allowed);
    }
    sched_setaffinity(0, sizeof allowed, &allowed);
}

int bt_thread_core_count(void) {
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) {
        return CPU_COUNT(&allowed);
    }
    long online = sysconf(_SC_NPROCESSORS_ONLN);
    return online > 1 ? (int)online : 1;
}

static int64_t cores_of_group(const char *folder, int version) {
    int64_t quota =
        bt_read_account(folder, version == 1 ? "cpu.cfs_quota_us" : "cpu.max", "", 0, 0);
    int64_t period = version == 1 ? bt_read_account(folder, "cpu.cfs_period_us", "", 0, 0)
                                  : bt_read_account(folder, "cpu.max", "", 1, 0);
    return quota > 0 && period > 0 ? divide_up(quota, period) : INT64_MAX;
}

int bt_thread_quota(const char *root) {
    return (int)min_of(bt_least_in_groups(root, "cpu", cores_of_group), INT_MAX);
}
