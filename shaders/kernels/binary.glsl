/* Arithmetic on two tensors that are broadcast over RANK merged axes, where that is more than
 * the two that a task can step through. */
#include "arithmetic.glsl"
#include "ending.glsl"

CONSTANT(1, RANK);
CONSTANT(2, ENDING);

#define BUFFERS(INPUT, OUTPUT) \
    INPUT(0, float, a) \
    INPUT(1, float, b) \
    OUTPUT(2, float, result) \
    INPUT(3, float, addend) \
    INPUT(4, float, at)

KERNEL(binary_parameters, BUFFERS, NO_SHARED) {
    uint i = ITEM;
    if (i >= p.count) {
        return;
    }
    uint rest = i;
    uint a_index = 0u;
    uint b_index = 0u;
    UNROLL
    for (uint axis = RANK - 1u; axis > 0u; axis--) {
        uint coordinate = rest % p.dims[axis];
        rest /= p.dims[axis];
        a_index += coordinate * p.a_strides[axis];
        b_index += coordinate * p.b_strides[axis];
    }
    float left = a[a_index + rest * p.a_strides[0]];
    float right = b[b_index + rest * p.b_strides[0]];
    result[i] = ENDED(ENDING, p.ending, calculate(p.function, left, right), i);
}
