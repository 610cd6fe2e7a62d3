/* The products of the gemm kernel for a depthwise convolution, whose groups are too narrow to share
 * a tile. A thread has one element of one split of C, and neighbours have neighbouring channels. */
CONSTANT(1, PASS);
CONSTANT(2, STRIDED);

#define GROUPED 1u
#include "patch.glsl"

#define BUFFERS(INPUT, OUTPUT) \
    INPUT(0, float, a) \
    INPUT(1, float, b) \
    INPUT(2, float, bias) \
    OUTPUT(3, float, c)

KERNEL(gemm_parameters, BUFFERS, NO_SHARED) {
    uint width = p.groups * p.n;
    uint column = ITEM % width;
    uint part = column / p.n;
    uint m = ITEM / width % p.m;
    uint k_begin = ITEM / width / p.m * p.split_length;
    if (k_begin >= p.k) {
        return;
    }
    float sum = 0.0f;
    for (uint k = k_begin; k < min(k_begin + p.split_length, p.k); k++) {
        uint index =
            PASS == PASS_KERNEL_GRAD ? patch_index(p, part, k, m) : patch_index(p, part, m, k);
        if (index != ABSENT) {
            sum += a[index] * b[factor_index(p, part, k, column - part * p.n)];
        }
    }
    c[ITEM] = sum + (p.has_bias != 0u ? bias[column] : 0.0f);
}
