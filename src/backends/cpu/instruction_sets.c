/* Finds which of the sets that were compiled this processor can run. */
#include "backends/cpu/vector/set.h"

extern const vector_set bt_vectors_baseline;

#ifdef __x86_64__
extern const vector_set bt_vectors_avx2;
extern const vector_set bt_vectors_avx512;
#endif

void bt_vector_sets(const vector_set *found[MAX_VECTOR_SETS + 1]) {
#ifdef __x86_64__
    if (bt_x86_has(X86_AVX512F)) {
        *found++ = &bt_vectors_avx512;
    }
    if (bt_x86_has(X86_AVX2) && bt_x86_has(X86_FMA)) {
        *found++ = &bt_vectors_avx2;
    }
#endif
    *found++ = &bt_vectors_baseline;
    *found = NULL;
}
