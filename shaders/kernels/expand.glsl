/* Repeats outer x inner into outer x repeats x inner. */
#define BUFFERS(INPUT, OUTPUT) \
    INPUT(0, float, x) \
    OUTPUT(1, float, result)

KERNEL(expand_parameters, BUFFERS, NO_SHARED) {
    uint i = ITEM;
    if (i < p.count) {
        uint row = quotient(i, p.inner);
        result[i] = p.scale * x[i - (row - quotient(row, p.repeats)) * p.inner.value];
    }
}
