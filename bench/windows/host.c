/* The clock, the machine, libraries and files on Windows. */
#include <errno.h>
#include <fcntl.h>
#include <io.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <windows.h>

#undef FAILED /* Berth's programs have one of their own. */
#include "system.h"

double clock_seconds(void) {
    LARGE_INTEGER ticks;
    LARGE_INTEGER rate;
    QueryPerformanceCounter(&ticks);
    QueryPerformanceFrequency(&rate);
    return (double)ticks.QuadPart / (double)rate.QuadPart;
}

/* GetVersionEx() would give the version that the program was made for. */
host_facts inspect_host(void) {
    SYSTEM_INFO machine;
    GetNativeSystemInfo(&machine);
    host_facts host = {"Windows", .processors = machine.dwNumberOfProcessors};
    LONG(WINAPI * get_version)(OSVERSIONINFOW *) = NULL;
    OSVERSIONINFOW version = {sizeof version};
    if (find_function(GetModuleHandleA("ntdll.dll"), "RtlGetVersion", &get_version)) {
        get_version(&version);
        snprintf(host.release, sizeof host.release, "%lu.%lu.%lu", version.dwMajorVersion,
                 version.dwMinorVersion, version.dwBuildNumber);
    }
    bool is_x86_64 = machine.wProcessorArchitecture == PROCESSOR_ARCHITECTURE_AMD64;
    snprintf(host.architecture, sizeof host.architecture, "%s", is_x86_64 ? "x86_64" : "other");
    return host;
}

void *open_library(const char *posix_name, const char *windows_name) {
    (void)posix_name;
    return LoadLibraryExA(windows_name, NULL, LOAD_LIBRARY_SEARCH_DEFAULT_DIRS);
}

bool find_function(void *library, const char *name, void *pointer) {
    FARPROC address = GetProcAddress(library, name);
    memcpy(pointer, &address, sizeof address);
    return address != NULL;
}

/* The C library here has no mode "x". */
FILE *create_new_file(const char *path) {
    int descriptor = _open(path, _O_WRONLY | _O_CREAT | _O_EXCL | _O_BINARY, _S_IREAD | _S_IWRITE);
    return descriptor < 0 ? NULL : _fdopen(descriptor, "wb");
}

bool replace_file(const char *from, const char *to) {
    errno = EACCES;
    return MoveFileExA(from, to, MOVEFILE_REPLACE_EXISTING);
}
