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

FUNCTION float4 end_quad(uint code, ending_parameters s, float4 value, float4 addend, float4 at) {
    float ended[4];
    UNROLL
    for (uint i = 0u; i < 4u; i++) {
        ended[i] = end_value(code, s, component(value, i), component(addend, i), component(at, i));
    }
    return FLOAT4(ended[0], ended[1], ended[2], ended[3]);
}

/* For a kernel whose buffers `addend` and `at` are laid out as its result is. */
#define ENDED(code, parameters, value, index) \
    end_value(code, parameters, value, ((code)&ENDING_ADDS) != 0u ? addend[index] : 0.0f, \
              ((code)&ENDING_DIFFERENTIATES) != 0u ? at[index] : 0.0f)
