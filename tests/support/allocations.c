/* Counts Berth's allocations, and fails a chosen one. The linker's --wrap sends calls here from
 * the objects in the test program only, so drivers and oneDNN are left alone. */
#include <errno.h>

#include "support/support.h"

_Thread_local int64_t allocation_count;
int64_t failing_allocation;

static bool is_refused(void) {
    return ++allocation_count == failing_allocation;
}

/* Declares the real function and its wrapper, under the names that the linker gives them. */
#define WRAP(result, name, parameters) \
    result real_##name parameters __asm__("__real_" #name); \
    result wrapped_##name parameters __asm__("__wrap_" #name); \
    result wrapped_##name parameters

WRAP(void *, malloc, (size_t size)) {
    return is_refused() ? NULL : real_malloc(size);
}

WRAP(void *, calloc, (size_t count, size_t size)) {
    return is_refused() ? NULL : real_calloc(count, size);
}

WRAP(void *, realloc, (void *old, size_t size)) {
    return is_refused() ? NULL : real_realloc(old, size);
}

WRAP(int, posix_memalign, (void **memory, size_t alignment, size_t size)) {
    return is_refused() ? ENOMEM : real_posix_memalign(memory, alignment, size);
}
