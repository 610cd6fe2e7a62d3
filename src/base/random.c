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

/* A Feistel network, which permutes the numbers of twice `half_bits` bits. */
static inline uint32_t permute(uint32_t position, random_block keys, uint32_t half_bits) {
    uint32_t mask = (1U << half_bits) - 1;
    uint32_t left = position >> half_bits;
    uint32_t right = position & mask;
    for (uint32_t round = 0; round < SHUFFLE_ROUNDS; round++) {
        uint32_t mixed = left ^ (scramble((right + (round << 16)) ^ keys.word[round % 4]) & mask);
        left = right;
        right = mixed;
    }
    return left << half_bits | right;
}

/* Applying the network again until a value is back in range restricts it to a permutation of the
 * rows. Each pass takes all the values that are still out, since they do not wait for each other.
 */
void bt_random_shuffle_all(uint64_t seed, uint32_t lap, uint32_t rows, uint32_t *positions,
                           uint32_t count) {
    enum { RUN = 128 };
    random_block keys = random_philox((random_block){{lap, 0, 0, 0}}, seed);
    uint32_t half_bits = bt_random_shuffle_bits(rows);
    for (uint32_t first = 0; first < count; first += RUN) {
        uint32_t values[RUN];
        uint32_t places[RUN];
        uint32_t waiting = (uint32_t)min_of(RUN, count - first);
        for (uint32_t i = 0; i < waiting; i++) {
            places[i] = first + i;
            values[i] = positions[first + i];
        }
        while (waiting > 0) {
            for (uint32_t i = 0; i < waiting; i++) {
                values[i] = permute(values[i], keys, half_bits);
            }
            uint32_t kept = 0;
            for (uint32_t i = 0; i < waiting; i++) {
                uint32_t value = positions[places[i]] = values[i];
                places[kept] = places[i];
                values[kept] = value;
                kept += value >= rows;
            }
            waiting = kept;
        }
    }
}
