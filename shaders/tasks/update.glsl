/* One step of an optimizer on one weight tensor, in the order of Keras's arithmetic. */

/* What is kept for a weight, and how far the step moves it. */
STRUCT(weight_state) {
    float momentum;
    float squares;
    float extra;
    float change;
};

FUNCTION weight_state take_step(task_record t, weight_state s, float g, float rate) {
    uint rule = t.settings[STEP_RULE];
    float rho = SETTING(STEP_RHO);
    float gain = SETTING(STEP_SQUARES_GAIN);
    float epsilon = SETTING(STEP_EPSILON);
    s.change = g * rate;
    if (rule == RULE_ADAM) {
        s.momentum += (g - s.momentum) * SETTING(STEP_MEAN_GAIN);
        s.squares += (g * g - s.squares) * gain;
        s.extra = OPTION(STEP_HAS_EXTRA) ? max(s.extra, s.squares) : s.squares;
        s.change = s.momentum * rate / (sqrt(s.extra) + epsilon);
    } else if (rule == RULE_ADADELTA) {
        s.squares = rho * s.squares + gain * (g * g);
        float change = sqrt(s.extra + epsilon) * g / sqrt(s.squares + epsilon);
        s.extra = rho * s.extra + gain * (change * change);
        s.change = change * rate;
    } else if (rule != RULE_SGD) {
        s.squares = rule == RULE_ADAGRAD ? s.squares + g * g : rho * s.squares + gain * (g * g);
        s.extra = OPTION(STEP_HAS_EXTRA) ? rho * s.extra + SETTING(STEP_MEAN_GAIN) * g : 0.0f;
        s.change /= sqrt(s.squares - s.extra * s.extra + epsilon);
        s.change += SETTING(STEP_MOMENTUM) * s.momentum;
        s.momentum = s.change;
    } else if (OPTION(STEP_HAS_MOMENTA)) {
        s.momentum = s.momentum * SETTING(STEP_MOMENTUM) - s.change;
        s.change =
            OPTION(STEP_IS_NESTEROV) ? s.change - s.momentum * SETTING(STEP_MOMENTUM) : -s.momentum;
    }
    return s;
}

/* Every load comes before any store, so that they wait for memory together. */
FUNCTION void update_weight(task_record t, uint i, float rate, float learning_rate WITH_BUFFERS) {
    bool has_squares = t.settings[STEP_RULE] != RULE_SGD;
    float weight = LOAD(RESULT, i);
    float gradient = LOAD(SOURCE, i);
    weight_state s = {OPTION(STEP_HAS_MOMENTA) ? LOAD(STEP_MOMENTA, i) : 0.0f,
                      has_squares ? LOAD(STEP_SQUARES, i) : 0.0f,
                      OPTION(STEP_HAS_EXTRA) ? LOAD(STEP_EXTRA, i) : 0.0f, 0.0f};
    s = take_step(t, s, gradient, rate);
    if (OPTION(STEP_DECAYS)) {
        weight -= weight * SETTING(STEP_WEIGHT_DECAY) * learning_rate;
    }
    STORE(RESULT, i, weight - s.change);
    if (OPTION(STEP_HAS_MOMENTA)) {
        STORE(STEP_MOMENTA, i, s.momentum);
    }
    if (has_squares) {
        STORE(STEP_SQUARES, i, s.squares);
    }
    if (OPTION(STEP_HAS_EXTRA)) {
        STORE(STEP_EXTRA, i, s.extra);
    }
}

/* A reset clears an accumulator of gradients, if this iteration has used it for an update. */
FUNCTION void run_update(task_record t, box b WITH_BUFFERS) {
    if (OPTION(STEP_ACCUMULATES) && LOAD(STEP_RATES, STEP_IS_DUE) == 0.0f) {
        return;
    }
    float rate = LOAD(STEP_RATES, STEP_RATE);
    float learning_rate = OPTION(STEP_DECAYS) ? LOAD(STEP_RATES, LEARNING_RATE) : 0.0f;
    FOR_EACH_ROW (row) {
        FOR_EACH_COLUMN (column) {
            if (IS(TASK_RESET)) {
                STORE(RESULT, INDEX(row, column), 0.0f);
            } else {
                update_weight(t, INDEX(row, column), rate, learning_rate AND_BUFFERS);
            }
        }
    }
}
