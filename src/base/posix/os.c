/* The operating system's services on POSIX systems. */
#define _DEFAULT_SOURCE /* NOLINT(bugprone-reserved-identifier): for madvise(). */

#include "base/os.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum { HUGE_PAGE_BYTES = 2 << 20 };

static pthread_mutex_t loader_lock = PTHREAD_MUTEX_INITIALIZER;

const char *bt_os_variable(const char *name) {
    const char *value = getenv(name);
    return value == NULL || value[0] == '\0' ? NULL : value;
}

long bt_os_process_id(void) {
    return (long)getpid();
}

double bt_os_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

void bt_os_sleep(double seconds) {
    struct timespec pause = {.tv_sec = (time_t)seconds};
    pause.tv_nsec = (long)((seconds - (double)pause.tv_sec) * 1e9);
    nanosleep(&pause, NULL);
}

void *bt_os_open_library(const char *const *names) {
    void *library = NULL;
    for (; *names != NULL && library == NULL; names++) {
        library = dlopen(*names, RTLD_NOW | RTLD_LOCAL);
    }
    return library;
}

short_text bt_os_library_fault(const char *name) {
    short_text fault = {""};
    if (bt_os_open_library((const char *[]){name, NULL}) == NULL) {
        bt_text_append(fault.text, sizeof fault.text, "%s", dlerror());
    }
    return fault;
}

bool bt_os_find_function(void *library, const char *name, void *pointer) {
    void *address = dlsym(library, name);
    memcpy(pointer, &address, sizeof address);
    return address != NULL;
}

void bt_os_lock_loaders(void) {
    pthread_mutex_lock(&loader_lock);
}

void bt_os_unlock_loaders(void) {
    pthread_mutex_unlock(&loader_lock);
}

/* Huge pages spare a large buffer most of its page faults, and a product most of its misses in the
 * translation cache. The advice covers only whole ones, so it adds nothing to the memory in use. */
void *bt_os_alloc_aligned(size_t bytes) {
    void *memory = NULL;
    size_t huge_bytes = bytes / HUGE_PAGE_BYTES * HUGE_PAGE_BYTES;
    if (posix_memalign(&memory, huge_bytes > 0 ? HUGE_PAGE_BYTES : CACHE_LINE_BYTES, bytes) != 0) {
        return NULL;
    }
#ifdef MADV_HUGEPAGE
    if (huge_bytes > 0) {
        madvise(memory, huge_bytes, MADV_HUGEPAGE);
    }
#endif
    return memory;
}

void bt_os_free_aligned(void *memory) {
    free(memory);
}
