/* The processor and the memory of a Mac. */
#include <limits.h>
#include <mach/mach.h>
#include <stdatomic.h>
#include <sys/sysctl.h>

#include "base/host_memory.h"
#include "base/numbers.h"
#include "base/os.h"
#include "base/threads.h"
#include "base/x86.h"

/* A value that the system lacks is left as it was. */
#define QUERY(name, variable) sysctlbyname(name, &(variable), &(size_t){sizeof(variable)}, NULL, 0)

short_text bt_os_cpu_name(void) {
    short_text name = {"CPU"};
    QUERY("machdep.cpu.brand_string", name.text);
    return name;
}

bool bt_x86_has(x86_extension extension) {
    static const char *const names[] = {[X86_AVX2] = "hw.optional.avx2_0",
                                        [X86_FMA] = "hw.optional.fma",
                                        [X86_AVX512F] = "hw.optional.avx512f"};
    static atomic_int answers[X86_EXTENSIONS]; /* 0 until it was asked. */
    if (answers[extension] == 0) {
        int has = 0;
        QUERY(names[extension], has);
        answers[extension] = has != 0 ? 1 : -1;
    }
    return answers[extension] > 0;
}

/* No thread is ever tied to a core. */
void bt_thread_set_cores(const int *cores, size_t count) {
    (void)cores;
    (void)count;
}

int bt_thread_core_count(void) {
    int cores = 1;
    QUERY("hw.logicalcpu", cores);
    return cores;
}

/* Each op waits for its last thread, and an efficiency core has a third of the others' speed. */
int bt_thread_quota(const char *root) {
    (void)root;
    int cores = INT_MAX;
    QUERY("hw.perflevel0.logicalcpu", cores);
    return cores;
}

uint64_t bt_os_memory_bytes(void) {
    uint64_t bytes = 0;
    QUERY("hw.memsize", bytes);
    return bytes;
}

/* A process's size says nothing here: it begins with hundreds of GB of reserved addresses. */
process_room bt_process_room(const char *root) {
    (void)root;
    return (process_room){UNKNOWN_BYTES, ""};
}

/* What Activity Monitor counts as used is applications' memory, and what is wired or compressed. */
int64_t bt_host_free_bytes(const char *root) {
    (void)root;
    vm_statistics64_data_t pages;
    vm_size_t page_bytes = 0;
    mach_msg_type_number_t count = HOST_VM_INFO64_COUNT;
    mach_port_t host = mach_host_self();
    bool is_known =
        host_page_size(host, &page_bytes) == KERN_SUCCESS &&
        host_statistics64(host, HOST_VM_INFO64, (host_info64_t)&pages, &count) == KERN_SUCCESS;
    mach_port_deallocate(mach_task_self(), host);
    if (!is_known) {
        return UNKNOWN_BYTES;
    }
    int64_t used = (int64_t)pages.internal_page_count - pages.purgeable_count + pages.wire_count +
                   pages.compressor_page_count;
    return max_of((int64_t)bt_os_memory_bytes() - used * (int64_t)page_bytes, 0);
}
