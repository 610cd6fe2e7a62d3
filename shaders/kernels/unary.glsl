/* A function of each element, or its derivative times dy. */
#include "ending.glsl"

CONSTANT(1, ENDING);

#define BUFFERS(INPUT, OUTPUT) \
    INPUT(0, float, x) \
    INPUT(1, float, addend) \
    INPUT(2, float, at) \
    OUTPUT(3, float, result)

KERNEL(unary_parameters, BUFFERS, NO_SHARED) {
    if (ITEM < p.count) {
        result[ITEM] = ENDED(ENDING, p.ending, x[ITEM], ITEM);
    }
}
