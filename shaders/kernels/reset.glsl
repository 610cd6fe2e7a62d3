/* Clears an accumulator of gradients, if this iteration has used it for an update. */
#define BUFFERS(INPUT, OUTPUT) \
    OUTPUT(0, float, accumulator) \
    INPUT(1, float, rates)

KERNEL(reset_parameters, BUFFERS, NO_SHARED) {
    if (ITEM < p.count && rates[STEP_IS_DUE] != 0.0f) {
        accumulator[ITEM] = 0.0f;
    }
}
