/* Random numbers as pure functions of a seed and a position, so that every device, and any
 * number of threads, draws the same ones. shaders/random.glsl is the GPUs' twin of this file. */
#ifndef BERTH_BASE_RANDOM_H
#define BERTH_BASE_RANDOM_H

#include <stdint.h>

typedef struct {
    uint32_t word[4];
} random_block;

#define PHILOX_FIRST_FACTOR 0xD2511F53U
#define PHILOX_SECOND_FACTOR 0xCD9E8D57U
#define PHILOX_LOW_KEY_STEP 0x9E3779B9U
#define PHILOX_HIGH_KEY_STEP 0xBB67AE85U
enum { PHILOX_ROUNDS = 10 };

/* Philox4x32-10, by Salmon, Moraes, Dror and Shaw: 128 random bits for each counter and key. */
static inline random_block random_philox(random_block counter, uint64_t key) {
    uint32_t key_low = (uint32_t)key;
    uint32_t key_high = (uint32_t)(key >> 32);
#pragma GCC unroll 10
    for (int round = 0; round < PHILOX_ROUNDS; round++) {
        uint64_t first = (uint64_t)PHILOX_FIRST_FACTOR * counter.word[0];
        uint64_t second = (uint64_t)PHILOX_SECOND_FACTOR * counter.word[2];
        counter.word[0] = (uint32_t)(second >> 32) ^ counter.word[1] ^ key_low;
        counter.word[1] = (uint32_t)second;
        counter.word[2] = (uint32_t)(first >> 32) ^ counter.word[3] ^ key_high;
        counter.word[3] = (uint32_t)first;
        key_low += PHILOX_LOW_KEY_STEP;
        key_high += PHILOX_HIGH_KEY_STEP;
    }
    return counter;
}

/* The bits of elements 4 * block to 4 * block + 3 of a tensor, at a counter's count and lap. */
static inline random_block random_draw(uint64_t seed, const int32_t counter[2], int64_t block) {
    random_block position = {
        {(uint32_t)block, (uint32_t)(block >> 32), (uint32_t)counter[0], (uint32_t)counter[1]}};
    return random_philox(position, seed);
}

/* A seed for one use of randomness, unrelated to that of any other `purpose` or `index`. */
uint64_t bt_random_derive(uint64_t seed, uint32_t purpose, uint32_t index);

/* Half the bits of the block that a shuffle permutes for this many rows. */
uint32_t bt_random_shuffle_bits(uint32_t rows);

/* Replaces each position with the row that is there in a random order of `rows` rows. No table is
 * needed, so a device can shuffle without help from the host. */
void bt_random_shuffle_all(uint64_t seed, uint32_t lap, uint32_t rows, uint32_t *positions,
                           uint32_t count);

#endif
