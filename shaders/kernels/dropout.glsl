/* Dropout. A thread draws one block of random bits, which decides 4 elements. */
#include "random.glsl"

#define BUFFERS(INPUT, OUTPUT) \
    INPUT(0, float, x) \
    INPUT(1, uint, counter) \
    OUTPUT(2, float, result)

KERNEL(dropout_parameters, BUFFERS, NO_SHARED) {
    random_block bits = philox(ITEM, 0u, counter[0], counter[1], p.seed_low, p.seed_high);
    UNROLL
    for (uint word = 0u; word < 4u; word++) {
        uint i = ITEM * 4u + word;
        if (i < p.count) {
            result[i] = bits.word[word] < p.threshold ? 0.0f : x[i] * p.scale;
        }
    }
}
