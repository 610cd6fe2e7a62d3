/* What the machine is, on Windows. */
#include <stdio.h>
#include <windows.h>

#undef FAILED /* Berth's programs have one of their own. */
#include "system.h"

/* GetVersionEx() would give the version that the program was made for. */
host_facts inspect_host(void) {
    SYSTEM_INFO machine;
    GetNativeSystemInfo(&machine);
    host_facts host = {"Windows", .processors = machine.dwNumberOfProcessors};
    LONG(WINAPI * get_version)(OSVERSIONINFOW *) = NULL;
    OSVERSIONINFOW version = {sizeof version};
    if (bt_os_find_function(GetModuleHandleA("ntdll.dll"), "RtlGetVersion", &get_version)) {
        get_version(&version);
        snprintf(host.release, sizeof host.release, "%lu.%lu.%lu", version.dwMajorVersion,
                 version.dwMinorVersion, version.dwBuildNumber);
    }
    bool is_x86_64 = machine.wProcessorArchitecture == PROCESSOR_ARCHITECTURE_AMD64;
    snprintf(host.architecture, sizeof host.architecture, "%s", is_x86_64 ? "x86_64" : "other");
    return host;
}
