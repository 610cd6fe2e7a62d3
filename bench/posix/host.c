/* The clock, the machine, libraries and files on POSIX systems. */
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

#include "system.h"

double clock_seconds(void) {
    struct timespec now = {0};
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

host_facts inspect_host(void) {
    struct utsname names = {0};
    uname(&names);
    host_facts host = {.processors = sysconf(_SC_NPROCESSORS_ONLN)};
    snprintf(host.system, sizeof host.system, "%s", names.sysname);
    snprintf(host.release, sizeof host.release, "%s", names.release);
    snprintf(host.architecture, sizeof host.architecture, "%s", names.machine);
    return host;
}

void *open_library(const char *posix_name, const char *windows_name) {
    (void)windows_name;
    return dlopen(posix_name, RTLD_NOW);
}

bool find_function(void *library, const char *name, void *pointer) {
    void *address = dlsym(library, name);
    memcpy(pointer, &address, sizeof address);
    return address != NULL;
}

FILE *create_new_file(const char *path) {
    return fopen(path, "wx");
}

bool replace_file(const char *from, const char *to) {
    return rename(from, to) == 0;
}
