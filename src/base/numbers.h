/* Integer arithmetic for sizes and counts. */
#ifndef BERTH_BASE_NUMBERS_H
#define BERTH_BASE_NUMBERS_H

#include <stdint.h>

#define HOST_IS_BIG_ENDIAN (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__)

static inline int64_t min_of(int64_t a, int64_t b) {
    return a < b ? a : b;
}

static inline int64_t max_of(int64_t a, int64_t b) {
    return a > b ? a : b;
}

static inline int64_t clamp_to(int64_t value, int64_t low, int64_t high) {
    return max_of(low, min_of(value, high));
}

/* The quotient rounded up. `a` is 0 or more. */
static inline int64_t divide_up(int64_t a, int64_t b) {
    return a / b + (a % b != 0);
}

static inline int64_t round_up(int64_t value, int64_t multiple) {
    return divide_up(value, multiple) * multiple;
}

/* The smallest n with 2^n >= value. */
static inline int ceil_log2(int64_t value) {
    int bits = 0;
    while (((int64_t)1 << bits) < value) {
        bits++;
    }
    return bits;
}

#endif
