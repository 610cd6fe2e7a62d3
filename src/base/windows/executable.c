/* Executable memory on Windows. */
#include "base/executable.h"

#include <string.h>

#include "base/windows/native.h"

void *bt_executable_create(const void *code, size_t bytes) {
    void *copy = VirtualAlloc(NULL, bytes, MEM_COMMIT | MEM_RESERVE, PAGE_READWRITE);
    if (copy == NULL) {
        return NULL;
    }
    memcpy(copy, code, bytes);
    DWORD before = 0;
    if (!VirtualProtect(copy, bytes, PAGE_EXECUTE_READ, &before)) {
        bt_executable_destroy(copy, bytes);
        return NULL;
    }
    FlushInstructionCache(GetCurrentProcess(), copy, bytes);
    return copy;
}

void bt_executable_destroy(void *copy, size_t bytes) {
    (void)bytes;
    if (copy != NULL) {
        VirtualFree(copy, 0, MEM_RELEASE);
    }
}
