/* Divides a counter of iterations into updates of `steps` iterations each. */
STRUCT(progress) {
    uint updates_low;
    uint updates_high;
    uint left_over;
};

/* The counter's period is 2^31 - 1, so it needs 64 bits, and those need long division. */
FUNCTION progress find_progress(uint count, uint laps, uint steps) {
    uint low = laps * 0x7FFFFFFFu + count;
    uint high = mul_hi(laps, 0x7FFFFFFFu) + (low < count ? 1u : 0u);
    uint left_over = high % steps;
    for (uint bit = 0u; bit < 32u; bit++) {
        left_over = (left_over << 1) | (low >> 31);
        low = (low << 1) | (left_over >= steps ? 1u : 0u);
        left_over -= left_over >= steps ? steps : 0u;
    }
    progress result = {low, high / steps, left_over};
    return result;
}

FUNCTION float updates_made(progress done) {
    return TO_FLOAT(done.updates_high) * 4294967296.0f + TO_FLOAT(done.updates_low);
}
