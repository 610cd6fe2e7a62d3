/* What the library asks of the operating system, apart from what the headers beside this
 * one have. posix/ and windows/ each answer all of it. */
#ifndef BERTH_BASE_OS_H
#define BERTH_BASE_OS_H

#include <stdlib.h>

#include "base/memory.h"

/* An environment variable, or NULL if it is unset or empty. */
const char *bt_os_variable(const char *name);

long bt_os_process_id(void);

/* Seconds on a clock that never goes back. */
double bt_os_now(void);

void bt_os_sleep(double seconds);

/* Opens the first of a NULL-ended list of shared libraries that loads, or returns NULL. It stays
 * loaded for good, because drivers leave threads and exit handlers behind. */
void *bt_os_open_library(const char *const *names);

/* Why a library does not load, in the system's words; or "" if it does. */
short_text bt_os_library_fault(const char *name);

/* Stores the address of a library's function in the function pointer at `pointer`. */
bool bt_os_find_function(void *library, const char *name, void *pointer);

/* One lock for the process, held while a GPU loader looks for its drivers: several loaders and
 * drivers set themselves up on first use without a lock of their own. Whatever links this folder
 * has its own copy of the lock, so only libberth may take it. */
void bt_os_lock_loaders(void);
void bt_os_unlock_loaders(void);

enum { CACHE_LINE_BYTES = 64 };

/* Memory aligned to a cache line, for bt_os_free_aligned(); or NULL. */
void *bt_os_alloc_aligned(size_t bytes);
void bt_os_free_aligned(void *memory);

short_text bt_os_cpu_name(void);

/* The machine's memory, or 0 if it is not known. */
uint64_t bt_os_memory_bytes(void);

#endif
