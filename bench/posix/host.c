/* What the machine is, on POSIX systems. */
#include <stdio.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "system.h"

host_facts inspect_host(void) {
    struct utsname names = {0};
    uname(&names);
    host_facts host = {.processors = sysconf(_SC_NPROCESSORS_ONLN)};
    snprintf(host.system, sizeof host.system, "%s", names.sysname);
    snprintf(host.release, sizeof host.release, "%s", names.release);
    snprintf(host.architecture, sizeof host.architecture, "%s", names.machine);
    return host;
}
