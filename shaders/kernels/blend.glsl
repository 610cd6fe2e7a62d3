/* variable = keep * variable + take * value. With a keep of 0 even a NaN is replaced. */
#define BUFFERS(INPUT, OUTPUT) \
    OUTPUT(0, float, variable) \
    INPUT(1, float, value)

KERNEL(blend_parameters, BUFFERS, NO_SHARED) {
    uint i = ITEM;
    if (i < p.count) {
        float kept = p.keep == 0.0f ? 0.0f : variable[i];
        variable[i] = p.keep * kept + p.take * value[i];
    }
}
