/* Which extensions of x86-64 a program may use here. */
#ifndef BERTH_BASE_X86_H
#define BERTH_BASE_X86_H

#include <stdbool.h>

typedef enum { X86_AVX2, X86_FMA, X86_AVX512F, X86_EXTENSIONS } x86_extension;

/* macOS turns AVX-512 on only at its first use, so there the system is asked. */
#ifdef __APPLE__
bool bt_x86_has(x86_extension extension);
#elif defined(__x86_64__)
static inline bool bt_x86_has(x86_extension extension) {
    return extension == X86_AVX2  ? __builtin_cpu_supports("avx2")
           : extension == X86_FMA ? __builtin_cpu_supports("fma")
                                  : __builtin_cpu_supports("avx512f");
}
#endif

#endif
