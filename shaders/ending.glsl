/* The followers of a fused op, applied to a result on its way to memory: an addition, and then a
 * function or a derivative. Each is optional. */
#include "functions.glsl"

FUNCTION float end_value(uint code, ending_parameters s, float value, float addend, float at) {
    uint choice = code >> ENDING_FUNCTION_SHIFT;
    if ((code & ENDING_ADDS) != 0u) {
        value += addend;
    }
    if ((code & ENDING_DIFFERENTIATES) != 0u) {
        return differentiate(choice, s, at, value);
    }
    /* max and clamp would drop a NaN, and so hide a run that has diverged. */
    return (code & ENDING_APPLIES) == 0u || is_nan(value) ? value : apply(choice, s, value);
}

/* For a kernel whose buffers `addend` and `at` are laid out as its result is. */
#define ENDED(code, parameters, value, index) \
    end_value(code, parameters, value, ((code)&ENDING_ADDS) != 0u ? addend[index] : 0.0f, \
              ((code)&ENDING_DIFFERENTIATES) != 0u ? at[index] : 0.0f)
