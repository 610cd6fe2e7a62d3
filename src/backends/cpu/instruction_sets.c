/* Finds which of the sets that were compiled this processor can run. */
#include "backends/cpu/vector/set.h"

extern const vector_set bt_vectors_baseline;

#ifdef __x86_64__
extern const vector_set bt_vectors_avx2;
extern const vector_set bt_vectors_avx512;
#endif

void bt_vector_sets(const vector_set *found[MAX_VECTOR_SETS + 1]) {
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx512f")) {
        *found++ = &bt_vectors_avx512;
    }
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
        *found++ = &bt_vectors_avx2;
    }
#endif
    *found++ = &bt_vectors_baseline;
    *found = NULL;
}
