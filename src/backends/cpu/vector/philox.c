/* The generator of base/random.h on several counters at once. */
#include "backends/cpu/vector/vector.h"
#include "base/random.h"

#if defined(__AVX2__)
#include <immintrin.h>
#endif

/* Each word is the low half of a wide lane, and the high half is ignored. */
enum { WIDE_LANES = LANES / 2, GROUPS_AT_ONCE = LANES == 16 ? 2 : 4 };
typedef uint64_t words __attribute__((vector_size(sizeof(vector))));

/* Compilers do not see that x86 has an instruction for this. */
INLINE words widening_product(words a, uint32_t factor) {
#if defined(__AVX512F__)
    return (words)_mm512_mul_epu32((__m512i)a, _mm512_set1_epi64(factor));
#elif defined(__AVX2__)
    return (words)_mm256_mul_epu32((__m256i)a, _mm256_set1_epi64x(factor));
#else
    words result;
    for (int lane = 0; lane < WIDE_LANES; lane++) {
        result[lane] = (uint64_t)(uint32_t)a[lane] * factor;
    }
    return result;
#endif
}

INLINE void mix(words word[4], const words keys[2]) {
    words first = widening_product(word[0], PHILOX_FIRST_FACTOR);
    words second = widening_product(word[2], PHILOX_SECOND_FACTOR);
    word[0] = (second >> 32) ^ (word[1] ^ keys[0]);
    word[2] = (first >> 32) ^ (word[3] ^ keys[1]);
    word[1] = second;
    word[3] = first;
}

INLINE void store_blocks(const words word[4], uint32_t *bits) {
    words halves[2] = {(word[0] & UINT32_MAX) | word[1] << 32,
                       (word[2] & UINT32_MAX) | word[3] << 32};
    uint64_t blocks[WIDE_LANES][2];
    UNROLLED for (int lane = 0; lane < WIDE_LANES; lane++) {
        blocks[lane][0] = halves[0][lane];
        blocks[lane][1] = halves[1][lane];
    }
    memcpy(bits, blocks, sizeof blocks);
}

void IN_SET(bt_draw_bits)(uint64_t seed, const int32_t counter[2], int64_t first, int64_t count,
                          uint32_t *bits) {
    words blocks = {0};
    for (int lane = 0; lane < WIDE_LANES; lane++) {
        blocks[lane] = (uint64_t)(first / 4 + lane);
    }
    const words laps[2] = {(words){0} + (uint32_t)counter[0], (words){0} + (uint32_t)counter[1]};
    words keys[PHILOX_ROUNDS][2];
    for (uint64_t round = 0; round < PHILOX_ROUNDS; round++) {
        keys[round][0] = (words){0} + (seed + round * PHILOX_LOW_KEY_STEP);
        keys[round][1] = (words){0} + ((seed >> 32) + round * PHILOX_HIGH_KEY_STEP);
    }
    for (const uint32_t *end = bits + count; bits < end;) {
        words word[GROUPS_AT_ONCE][4];
        UNROLLED for (int g = 0; g < GROUPS_AT_ONCE; g++, blocks += WIDE_LANES) {
            word[g][0] = blocks;
            word[g][1] = blocks >> 32;
            word[g][2] = laps[0];
            word[g][3] = laps[1];
        }
        for (uint64_t round = 0; round < PHILOX_ROUNDS; round++) {
            UNROLLED for (int g = 0; g < GROUPS_AT_ONCE; g++) {
                mix(word[g], keys[round]);
            }
        }
        UNROLLED for (int g = 0; g < GROUPS_AT_ONCE; g++, bits += (ptrdiff_t)4 * WIDE_LANES) {
            store_blocks(word[g], bits);
        }
    }
}
