/* One step of an optimizer on one weight tensor, in the order of Keras's arithmetic. */
CONSTANT(1, RULE);
CONSTANT(2, HAS_MOMENTUM);
CONSTANT(3, HAS_EXTRA); /* Amsgrad's peak, RMSprop's average, or Adadelta's squared changes. */
CONSTANT(4, NESTEROV);
CONSTANT(5, DECAYS);
CONSTANT(6, ACCUMULATES);

#define SGD_WITH_MOMENTUM (RULE == RULE_SGD && HAS_MOMENTUM != 0u)

#define BUFFERS(INPUT, OUTPUT) \
    OUTPUT(0, float, weight) \
    INPUT(1, float, gradient) \
    INPUT(2, float, rates) \
    OUTPUT(3, float, momentum) \
    OUTPUT(4, float, squares) \
    OUTPUT(5, float, extra)

KERNEL(update_parameters, BUFFERS, NO_SHARED) {
    uint i = ITEM;
    bool waits = ACCUMULATES != 0u && rates[STEP_IS_DUE] == 0.0f;
    if (i >= p.count || waits) {
        return;
    }
    float g = gradient[i];
    float rate = rates[STEP_RATE];
    float change = g * rate;
    if (SGD_WITH_MOMENTUM) {
        float velocity = momentum[i] * p.momentum - change;
        momentum[i] = velocity;
        change = NESTEROV != 0u ? change - velocity * p.momentum : -velocity;
    } else if (RULE == RULE_ADAM) {
        float mean = momentum[i] + (g - momentum[i]) * p.mean_gain;
        float scale = squares[i] + (g * g - squares[i]) * p.squares_gain;
        momentum[i] = mean;
        squares[i] = scale;
        if (HAS_EXTRA != 0u) {
            scale = max(extra[i], scale);
            extra[i] = scale;
        }
        change = mean * rate / (sqrt(scale) + p.epsilon);
    } else if (RULE == RULE_ADADELTA) {
        float scale = p.rho * squares[i] + p.squares_gain * (g * g);
        squares[i] = scale;
        change = sqrt(extra[i] + p.epsilon) * g / sqrt(scale + p.epsilon);
        extra[i] = p.rho * extra[i] + p.squares_gain * (change * change);
        change *= rate;
    } else if (RULE != RULE_SGD) {
        float scale = RULE == RULE_ADAGRAD ? squares[i] + g * g
                                           : p.rho * squares[i] + p.squares_gain * (g * g);
        squares[i] = scale;
        if (HAS_EXTRA != 0u) {
            float mean = p.rho * extra[i] + p.mean_gain * g;
            extra[i] = mean;
            scale -= mean * mean;
        }
        change /= sqrt(scale + p.epsilon);
        if (HAS_MOMENTUM != 0u) {
            change += p.momentum * momentum[i];
            momentum[i] = change;
        }
    }
    float value = weight[i];
    if (DECAYS != 0u) {
        value -= value * p.weight_decay * rates[LEARNING_RATE];
    }
    weight[i] = value - change;
}
