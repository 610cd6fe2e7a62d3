/* What the compiler's vectors have no short form for. load_first() and store_first() touch only the
 * first `count` floats, and the rest are loaded as zeros. at_least() and at_most() pass a NaN on.
 */
#ifndef BERTH_BACKENDS_CPU_VECTOR_LANES_H
#define BERTH_BACKENDS_CPU_VECTOR_LANES_H

#include "backends/cpu/vector/vector.h"

#if defined(__AVX2__) && !defined(VECTOR_SHAPES_OF_AVX512)
#include <immintrin.h>
#endif

#if defined(__AVX512F__) && !defined(VECTOR_SHAPES_OF_AVX512)
INLINE vector load_first(const float *from, int64_t count) {
    return _mm512_maskz_loadu_ps((__mmask16)((1U << count) - 1), from);
}

INLINE void store_first(float *to, vector value, int64_t count) {
    _mm512_mask_storeu_ps(to, (__mmask16)((1U << count) - 1), value);
}

INLINE vector at_least(vector x, float low) {
    return _mm512_max_ps(_mm512_set1_ps(low), x);
}

INLINE vector at_most(vector x, float high) {
    return _mm512_min_ps(_mm512_set1_ps(high), x);
}
#elif defined(__AVX2__) && !defined(VECTOR_SHAPES_OF_AVX512)
INLINE __m256i first_lanes(int64_t count) {
    return _mm256_cmpgt_epi32(_mm256_set1_epi32((int)count),
                              _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
}

INLINE vector load_first(const float *from, int64_t count) {
    return _mm256_maskload_ps(from, first_lanes(count));
}

INLINE void store_first(float *to, vector value, int64_t count) {
    _mm256_maskstore_ps(to, first_lanes(count), value);
}

INLINE vector at_least(vector x, float low) {
    return _mm256_max_ps(_mm256_set1_ps(low), x);
}

INLINE vector at_most(vector x, float high) {
    return _mm256_min_ps(_mm256_set1_ps(high), x);
}
#else
INLINE vector load_first(const float *from, int64_t count) {
    vector value = {0};
    memcpy(&value, from, (size_t)count * sizeof(float));
    return value;
}

INLINE void store_first(float *to, vector value, int64_t count) {
    memcpy(to, &value, (size_t)count * sizeof(float));
}

INLINE vector at_least(vector x, float low) {
    for (int i = 0; i < LANES; i++) {
        x[i] = x[i] < low ? low : x[i];
    }
    return x;
}

INLINE vector at_most(vector x, float high) {
    return -at_least(-x, -high);
}
#endif

#endif
