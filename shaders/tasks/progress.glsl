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
    progress done = {0u, high / steps, high % steps};
    for (uint bit = 0x80000000u; bit != 0u; bit >>= 1) {
        done.left_over = 2u * done.left_over + min(low & bit, 1u);
        if (done.left_over >= steps) {
            done.left_over -= steps;
            done.updates_low |= bit;
        }
    }
    return done;
}

FUNCTION float updates_made(progress done) {
    return TO_FLOAT(done.updates_high) * 4294967296.0f + TO_FLOAT(done.updates_low);
}
