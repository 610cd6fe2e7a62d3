/* Seeds for separate purposes, and shuffling without a table. */
#include "base/random.h"

#include "base/numbers.h"

/* Four rounds mix large blocks. Small ones need more, and at least 3 bits a half, before the
 * orders of a handful of rows pass a chi-squared test. */
enum { SHUFFLE_ROUNDS = 8, SHUFFLE_MIN_HALF_BITS = 3 };

uint64_t bt_random_derive(uint64_t seed, uint32_t purpose, uint32_t index) {
    random_block bits = random_philox((random_block){{index, purpose, 0, 0}}, seed);
    return (uint64_t)bits.word[1] << 32 | bits.word[0];
}

uint32_t bt_random_shuffle_bits(uint32_t rows) {
    return (uint32_t)max_of(divide_up(ceil_log2(rows), 2), SHUFFLE_MIN_HALF_BITS);
}

/* MurmurHash3's finalizer: each bit of the input flips about half those of the output. */
static uint32_t scramble(uint32_t bits) {
    bits = (bits ^ (bits >> 16)) * 0x85EBCA6BU;
    bits = (bits ^ (bits >> 13)) * 0xC2B2AE35U;
    return bits ^ (bits >> 16);
}

/* A Feistel network permutes a power of two. Applying it again until the value is back in range
 * restricts it to a permutation of the rows. */
uint32_t bt_random_shuffle(uint64_t seed, uint32_t lap, uint32_t rows, uint32_t position) {
    random_block keys = random_philox((random_block){{lap, 0, 0, 0}}, seed);
    uint32_t half_bits = bt_random_shuffle_bits(rows);
    uint32_t mask = (1U << half_bits) - 1;
    do {
        uint32_t left = position >> half_bits;
        uint32_t right = position & mask;
        for (uint32_t round = 0; round < SHUFFLE_ROUNDS; round++) {
            uint32_t mixed =
                left ^ (scramble((right + (round << 16)) ^ keys.word[round % 4]) & mask);
            left = right;
            right = mixed;
        }
        position = left << half_bits | right;
    } while (position >= rows);
    return position;
}
