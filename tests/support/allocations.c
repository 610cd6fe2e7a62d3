/* Counts Berth's allocations, and fails a chosen one. Calls come here from the objects in the test
 * program only, so drivers and oneDNN are left alone. */
#include <errno.h>

#include "support/support.h"

int64_t failing_allocation;

static bool is_refused(void) {
    return ++allocation_count == failing_allocation;
}

/* Declares the real function, and begins its wrapper. Apple's linker has no --wrap, but there each
 * library is bound to the system's own function, whatever the program defines. */
#ifdef __APPLE__
#include <dlfcn.h>

#include "base/os.h"

#define WRAP(result, name, parameters, arguments) \
    static result real_##name parameters { \
        __typeof__(name) *real = NULL; \
        bt_os_find_function(RTLD_NEXT, #name, &real); \
        return real arguments; \
    } \
    result name parameters
#else
#define WRAP(result, name, parameters, arguments) \
    result real_##name parameters __asm__("__real_" #name); \
    result wrapped_##name parameters __asm__("__wrap_" #name); \
    result wrapped_##name parameters
#endif

WRAP(void *, malloc, (size_t size), (size)) {
    return is_refused() ? NULL : real_malloc(size);
}

WRAP(void *, calloc, (size_t count, size_t size), (count, size)) {
    return is_refused() ? NULL : real_calloc(count, size);
}

WRAP(void *, realloc, (void *old, size_t size), (old, size)) {
    return is_refused() ? NULL : real_realloc(old, size);
}

#ifndef _WIN32
WRAP(int, posix_memalign, (void **memory, size_t alignment, size_t size),
     (memory, alignment, size)) {
    return is_refused() ? ENOMEM : real_posix_memalign(memory, alignment, size);
}
#endif

#ifdef _WIN32
#include <windows.h>

/* MinGW's _Thread_local would itself allocate. */
int64_t *own_allocation_count(void) {
    static DWORD slot = TLS_OUT_OF_INDEXES;
    slot = slot == TLS_OUT_OF_INDEXES ? TlsAlloc() : slot;
    if (TlsGetValue(slot) == NULL) {
        TlsSetValue(slot, real_calloc(1, sizeof(int64_t)));
    }
    return TlsGetValue(slot);
}
#else
int64_t *own_allocation_count(void) {
    static _Thread_local int64_t count;
    return &count;
}
#endif
