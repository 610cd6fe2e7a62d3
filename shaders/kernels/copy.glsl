/* Copies a box of RANK axes from one tensor to another. */
CONSTANT(1, RANK);

#define BUFFERS(INPUT, OUTPUT) \
    INPUT(0, uint, x) \
    OUTPUT(1, uint, result)

KERNEL(copy_parameters, BUFFERS, NO_SHARED) {
    uint rest = ITEM;
    if (rest >= p.count) {
        return;
    }
    uint from = p.from_offset;
    uint to = p.to_offset;
    UNROLL
    for (uint axis = RANK - 1u; axis > 0u; axis--) {
        uint coordinate = rest % p.dims[axis];
        rest /= p.dims[axis];
        from += coordinate * p.from_strides[axis];
        to += coordinate * p.to_strides[axis];
    }
    result[to + rest * p.to_strides[0]] = x[from + rest * p.from_strides[0]];
}
