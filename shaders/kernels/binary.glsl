/* Arithmetic on two tensors that are broadcast over RANK merged axes. */
CONSTANT(1, RANK);

#define BUFFERS(INPUT, OUTPUT) \
    INPUT(0, float, a) \
    INPUT(1, float, b) \
    OUTPUT(2, float, result)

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
    if (p.function == FUNCTION_ADD) {
        result[i] = left + right;
    } else if (p.function == FUNCTION_SUBTRACT) {
        result[i] = left - right;
    } else if (p.function == FUNCTION_MULTIPLY) {
        result[i] = left * right;
    } else if (p.function == FUNCTION_DIVIDE) {
        result[i] = left / right;
    } else {
        bool holds = p.function == FUNCTION_GREATER ? left > right : left == right;
        result[i] = holds && !is_nan(left) && !is_nan(right) ? 1.0f : 0.0f;
    }
}
