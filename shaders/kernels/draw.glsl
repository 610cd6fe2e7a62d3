/* Uniform or, with NORMAL, normal numbers. A thread draws one block of bits, for 4 elements. */
#include "random.glsl"
#include "series.glsl"

CONSTANT(1, NORMAL);

FUNCTION float to_uniform(uint bits) {
    return TO_FLOAT(bits >> 8) * (1.0f / 16777216.0f);
}

/* Of an angle from -1 to 1 turns. */
FUNCTION float cosine_of_turns(float turns) {
    return sine_of_quarters(fabs(4.0f * fabs(turns) - 2.0f) - 1.0f);
}

#define BUFFERS(INPUT, OUTPUT) \
    INPUT(0, uint, counter) \
    INPUT(1, uint, samples_before) \
    OUTPUT(2, float, result)

KERNEL(draw_parameters, BUFFERS, NO_SHARED) {
    uint place = p.first_block + blocks_before(samples_before[0], p.per_sample) + ITEM;
    random_block bits = philox(place, 0u, counter[0], counter[1], p.seed_low, p.seed_high);
    UNROLL
    for (uint word = 0u; word < 4u; word++) {
        float drawn = to_uniform(bits.word[word]);
        if (NORMAL != 0u) {
            /* Box and Muller's method, in which two neighbours share a radius and an angle. */
            float radius = sqrt(fabs(2.0f * log_one_plus(-to_uniform(bits.word[word & 2u]))));
            float turns = to_uniform(bits.word[word | 1u]);
            drawn = radius * cosine_of_turns(word % 2u == 0u ? turns : turns - 0.25f);
        }
        uint i = ITEM * 4u + word - words_before(samples_before[0], p.per_sample);
        if (i < p.count) {
            result[i] = p.offset + p.scale * drawn;
        }
    }
}
