/* The operating system's services on Windows. */
#include "base/os.h"

#include <malloc.h>
#include <string.h>

#include "base/host_memory.h"
#include "base/windows/native.h"

static SRWLOCK loader_lock = SRWLOCK_INIT;

/* getenv() has its own copy, which misses what an application with another C library sets, as
 * Python does. Each distinct value is kept for good. */
const char *bt_os_variable(const char *name) {
    static SRWLOCK lock = SRWLOCK_INIT;
    static text_list values;
    region memory = {0};
    const char *value = bt_path_variable(name, &memory);
    AcquireSRWLockExclusive(&lock);
    int64_t place = value != NULL ? bt_texts_find(&values, value) : -1;
    if (value != NULL && place < 0 && bt_texts_add(&values, value)) {
        place = (int64_t)values.count - 1;
    }
    value = place >= 0 ? values.items[place] : NULL;
    ReleaseSRWLockExclusive(&lock);
    bt_region_free(&memory);
    return value;
}

long bt_os_process_id(void) {
    return (long)GetCurrentProcessId();
}

double bt_os_now(void) {
    LARGE_INTEGER ticks;
    LARGE_INTEGER rate;
    QueryPerformanceCounter(&ticks);
    QueryPerformanceFrequency(&rate);
    return (double)ticks.QuadPart / (double)rate.QuadPart;
}

/* A sleep lasts until the next tick of some 15 ms, so one under a millisecond only yields. */
void bt_os_sleep(double seconds) {
    Sleep((DWORD)(seconds * 1e3));
}

/* The current folder is not searched, since anyone may have put a library there. */
void *bt_os_open_library(const char *const *names) {
    HMODULE library = NULL;
    for (; *names != NULL && library == NULL; names++) {
        library = LoadLibraryExW(bt_widen(*names).text, NULL, LOAD_LIBRARY_SEARCH_DEFAULT_DIRS);
    }
    return library;
}

short_text bt_os_library_fault(const char *name) {
    short_text fault = {""};
    if (bt_os_open_library((const char *[]){name, NULL}) == NULL) {
        DWORD code = GetLastError();
        if (code == ERROR_MOD_NOT_FOUND) {
            bt_text_append(fault.text, sizeof fault.text, "%s or a DLL that it needs was not found",
                           name);
        } else {
            bt_text_append(fault.text, sizeof fault.text, "%s: Windows error %lu", name, code);
        }
    }
    return fault;
}

bool bt_os_find_function(void *library, const char *name, void *pointer) {
    FARPROC address = GetProcAddress(library, name);
    memcpy(pointer, &address, sizeof address);
    return address != NULL;
}

void bt_os_lock_loaders(void) {
    AcquireSRWLockExclusive(&loader_lock);
}

void bt_os_unlock_loaders(void) {
    ReleaseSRWLockExclusive(&loader_lock);
}

void *bt_os_alloc_aligned(size_t bytes) {
    return _aligned_malloc(bytes, CACHE_LINE_BYTES);
}

void bt_os_free_aligned(void *memory) {
    _aligned_free(memory);
}

short_text bt_os_cpu_name(void) {
    short_text name;
    DWORD bytes = sizeof name.text;
    LSTATUS status =
        RegGetValueA(HKEY_LOCAL_MACHINE, "HARDWARE\\DESCRIPTION\\System\\CentralProcessor\\0",
                     "ProcessorNameString", RRF_RT_REG_SZ, NULL, name.text, &bytes);
    if (status != ERROR_SUCCESS) {
        return (short_text){"CPU"};
    }
    for (size_t end = strlen(name.text); end > 0 && name.text[end - 1] == ' '; end--) {
        name.text[end - 1] = '\0';
    }
    return name;
}

uint64_t bt_os_memory_bytes(void) {
    MEMORYSTATUSEX status = {sizeof status};
    return GlobalMemoryStatusEx(&status) ? status.ullTotalPhys : 0;
}

process_room bt_process_room(const char *root) {
    (void)root;
    return (process_room){UNKNOWN_BYTES, ""};
}

/* Windows promises no more than it can back, so what is left of that counts too. */
int64_t bt_host_free_bytes(const char *root) {
    (void)root;
    MEMORYSTATUSEX status = {sizeof status};
    return GlobalMemoryStatusEx(&status)
               ? (int64_t)min(status.ullAvailPhys, status.ullAvailPageFile)
               : UNKNOWN_BYTES;
}
