/* The rows of the next batch, in this lap's order. */
#include "random.glsl"

#define BUFFERS(INPUT, OUTPUT) \
    INPUT(0, uint, counter) \
    OUTPUT(1, uint, indices)

KERNEL(batch_indices_parameters, BUFFERS, NO_SHARED) {
    if (ITEM < p.count) {
        uint row = (counter[0] + ITEM) % p.rows;
        if (p.half_bits != 0u) {
            random_block keys = philox(counter[1], 0u, 0u, 0u, p.seed_low, p.seed_high);
            row = shuffled_row(keys, p.half_bits, p.rows, row);
        }
        indices[ITEM] = row;
    }
}
