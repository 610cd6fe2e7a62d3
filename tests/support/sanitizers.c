/* Linked into every program of a sanitized build, so that drivers' own leaks are not reported. */
#include <dlfcn.h>

#define EXPORTED __attribute__((visibility("default")))

/* The Vulkan loader unloads its drivers, which turns all that their globals held into leaks. */
EXPORTED int dlclose(void *handle) {
    (void)handle;
    return 0;
}

EXPORTED const char *leak_suppressions(void) __asm__("__lsan_default_suppressions");
EXPORTED const char *sanitizer_options(void) __asm__("__asan_default_options");

/* PoCL never frees its compiler. This would also hide an OpenCL object that Berth failed to
 * release, so tests/backends/test_vtable.c counts those. */
const char *leak_suppressions(void) {
    return "leak:libpocl\nleak:libLLVM\n";
}

/* The runtime guesses where a loaded driver's thread-local storage is. With GCC 12 it guesses wrong
 * for some addresses, and the leak check then crashes. LLVM gives a thread a signal stack of its
 * own, which the runtime would try to unmap when that thread ends. */
const char *sanitizer_options(void) {
    return "print_suppressions=0:intercept_tls_get_addr=0:use_sigaltstack=0";
}
