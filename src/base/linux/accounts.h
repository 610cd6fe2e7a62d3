/* Reads the accounts that Linux keeps in /proc, and in control groups of both versions. All paths
 * are under `root`, which is "" except in tests. */
#ifndef BERTH_BASE_LINUX_ACCOUNTS_H
#define BERTH_BASE_LINUX_ACCOUNTS_H

#include <stdint.h>

/* The number in a file's first line that begins with `key`, after that and `skipped` other numbers.
 * If there is none, or it stands for no limit, this gives `otherwise`. */
int64_t bt_read_account(const char *folder, const char *name, const char *key, int skipped,
                        int64_t otherwise);

/* What one control group allows, or INT64_MAX. */
typedef int64_t group_allowance(const char *folder, int version);

/* The least that a controller's groups allow: the process's own, and each above it. */
int64_t bt_least_in_groups(const char *root, const char *controller, group_allowance *allowance);

#endif
