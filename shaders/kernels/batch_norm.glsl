/* Applies batch normalization, or gives its input gradient with fixed or with batch statistics. */
CONSTANT(1, MODE);

/* `shift` is beta going forward, and beta's gradient going back. */
#define BUFFERS(INPUT, OUTPUT) \
    INPUT(0, float, x) \
    INPUT(1, float, mean) \
    INPUT(2, float, variance) \
    INPUT(3, float, gamma) \
    INPUT(4, float, shift) \
    INPUT(5, float, dy) \
    INPUT(6, float, dgamma) \
    OUTPUT(7, float, result)

KERNEL(batch_norm_parameters, BUFFERS, NO_SHARED) {
    uint i = ITEM;
    if (i >= p.count) {
        return;
    }
    uint c = i - quotient(i, p.channels) * p.channels.value;
    float inverse_deviation = 1.0f / sqrt(variance[c] + p.epsilon);
    float normalized = (x[i] - mean[c]) * inverse_deviation;
    if (MODE == NORMALIZE) {
        result[i] = normalized * gamma[c] + shift[c];
    } else {
        float upstream = dy[i];
        if (MODE == NORMALIZE_BATCH_GRAD) {
            upstream -= (shift[c] + normalized * dgamma[c]) * p.per_row;
        }
        result[i] = upstream * gamma[c] * inverse_deviation;
    }
}
