/* One step of an optimizer on one weight tensor, in the order of Keras's arithmetic. */
CONSTANT(1, RULE);

#define BUFFERS(INPUT, OUTPUT) \
    OUTPUT(0, float, weight) \
    INPUT(1, float, gradient) \
    INPUT(2, float, rate) \
    OUTPUT(3, float, momentum) \
    OUTPUT(4, float, squares) \
    OUTPUT(5, float, peak)

KERNEL(update_parameters, BUFFERS, NO_SHARED) {
    uint i = ITEM;
    if (i >= p.count) {
        return;
    }
    float g = gradient[i];
    if (RULE == RULE_SGD) {
        weight[i] -= g * rate[0];
    } else if (RULE <= RULE_NESTEROV) {
        float velocity = momentum[i] * p.momentum - g * rate[0];
        momentum[i] = velocity;
        weight[i] += RULE == RULE_NESTEROV ? velocity * p.momentum - g * rate[0] : velocity;
    } else {
        float mean = momentum[i] + (g - momentum[i]) * p.mean_gain;
        float scale = squares[i] + (g * g - squares[i]) * p.squares_gain;
        momentum[i] = mean;
        squares[i] = scale;
        if (RULE == RULE_AMSGRAD) {
            scale = max(peak[i], scale);
            peak[i] = scale;
        }
        weight[i] -= mean * rate[0] / (sqrt(scale) + p.epsilon);
    }
}
