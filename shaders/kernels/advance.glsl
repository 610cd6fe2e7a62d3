/* Advances a counter of a count and its laps. */
#define BUFFERS(INPUT, OUTPUT) OUTPUT(0, uint, counter)

KERNEL(advance_parameters, BUFFERS, NO_SHARED) {
    if (ITEM == 0u) {
        uint count = counter[0] + p.amount;
        bool lapped = count >= p.period;
        counter[0] = lapped ? 0u : count;
        counter[1] += lapped ? 1u : 0u;
    }
}
