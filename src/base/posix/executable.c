/* Executable memory on POSIX systems. */
#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier): for MAP_ANONYMOUS. */

#include "base/executable.h"

#include <string.h>
#include <sys/mman.h>

void *bt_executable_create(const void *code, size_t bytes) {
    void *copy = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (copy == MAP_FAILED) {
        return NULL;
    }
    memcpy(copy, code, bytes);
    if (mprotect(copy, bytes, PROT_READ | PROT_EXEC) != 0) {
        munmap(copy, bytes);
        return NULL;
    }
    return copy;
}

void bt_executable_destroy(void *copy, size_t bytes) {
    if (copy != NULL) {
        munmap(copy, bytes);
    }
}
