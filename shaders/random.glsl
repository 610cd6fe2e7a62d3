/* The twin of src/base/random.h, which explains it. Both must give the same bits. */
STRUCT(random_block) {
    uint word[4];
};

FUNCTION random_block philox(uint c0, uint c1, uint c2, uint c3, uint key_low, uint key_high) {
    UNROLL
    for (uint turn = 0u; turn < 10u; turn++) {
        uint next_0 = mul_hi(0xCD9E8D57u, c2) ^ c1 ^ key_low;
        uint next_2 = mul_hi(0xD2511F53u, c0) ^ c3 ^ key_high;
        c1 = 0xCD9E8D57u * c2;
        c3 = 0xD2511F53u * c0;
        c0 = next_0;
        c2 = next_2;
        key_low += 0x9E3779B9u;
        key_high += 0xBB67AE85u;
    }
    random_block result = {{c0, c1, c2, c3}};
    return result;
}

/* How many blocks of bits the samples before a part of a batch take, and how many words more. A
 * shift of their 64-bit product would become an instruction that Oclgrind cannot run. */
FUNCTION uint blocks_before(uint samples, uint per_sample) {
    uint odd = per_sample % 4u;
    return samples * (per_sample / 4u) + samples / 4u * odd + samples % 4u * odd / 4u;
}

FUNCTION uint words_before(uint samples, uint per_sample) {
    return (samples * per_sample) % 4u;
}

FUNCTION uint scramble(uint bits) {
    bits = (bits ^ (bits >> 16)) * 0x85EBCA6Bu;
    bits = (bits ^ (bits >> 13)) * 0xC2B2AE35u;
    return bits ^ (bits >> 16);
}

FUNCTION uint shuffled_row(random_block keys, uint half_bits, uint rows, uint position) {
    uint mask = (1u << half_bits) - 1u;
    do {
        uint left = position >> half_bits;
        uint right = position & mask;
        UNROLL
        for (uint turn = 0u; turn < 8u; turn++) {
            uint mixed = left ^ (scramble((right + (turn << 16)) ^ keys.word[turn % 4u]) & mask);
            left = right;
            right = mixed;
        }
        position = (left << half_bits) | right;
    } while (position >= rows);
    return position;
}
