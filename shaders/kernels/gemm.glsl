/* C = A B, for dense layers and, as an implicit GEMM, for all three passes of a convolution.
 *
 * A group computes a TILE_M x TILE_N tile of C over one split of K. It stages TILE_K of A and B at
 * a time in shared memory, and each thread keeps REGISTERS x REGISTERS results. With more than one
 * split, C is a stack of partial results, which the columns kernel adds in a fixed order.
 *
 *   pass             A                        B             C
 *   forward          patches of x             kernel        y
 *   input gradient   patches of dy, gathered  kernel, T     dx
 *   kernel gradient  patches of x, T          dy            dkernel
 */
CONSTANT(1, PASS);
CONSTANT(2, TRANSPOSE_A); /* Whether A is contiguous along M, not K. */
CONSTANT(3, TRANSPOSE_B); /* Whether B is contiguous along K, not N. */
CONSTANT(4, STRIDED);     /* Whether the input gradient must skip what a stride left out. */
CONSTANT(5, TILE_M);
CONSTANT(6, TILE_N);
CONSTANT(7, REGISTERS);
CONSTANT(8, GROUPED); /* Whether the convolution has groups, whose matrices lie side by side. */

#define A_STRIDE (TILE_M + TILE_PADDING)
#define B_STRIDE (TILE_N + TILE_PADDING)
#define A_FLOATS (TILE_K * A_STRIDE)
#define B_FLOATS (TILE_K * B_STRIDE)
#define A_LOADS (TILE_M * TILE_K / GROUP_SIZE)
#define B_LOADS (TILE_N * TILE_K / GROUP_SIZE)

#include "patch.glsl"

FUNCTION uint a_index(gemm_parameters s, uint part, uint m, uint k) {
    if (PASS == PASS_DENSE) {
        return TRANSPOSE_A != 0u ? k * s.m + m : m * s.k + k;
    }
    return TRANSPOSE_A != 0u ? patch_index(s, part, k, m) : patch_index(s, part, m, k);
}

FUNCTION uint b_index(gemm_parameters s, uint part, uint k, uint n) {
    if (PASS == PASS_DENSE) {
        return TRANSPOSE_B != 0u ? n * s.k + k : k * s.n + n;
    }
    return factor_index(s, part, k, n);
}

/* Neighbouring threads load along whichever axis is contiguous in memory. These give the place in
 * a tile of `width` x TILE_K of the element with number `load`. */
FUNCTION uint place_across(uint load, uint width, bool k_contiguous) {
    return k_contiguous ? load / TILE_K : load % width;
}

FUNCTION uint place_along_k(uint load, uint width, bool k_contiguous) {
    return k_contiguous ? load % TILE_K : load / width;
}

/* A thread's results come in runs of 4, spread over the tile, so that neighbouring threads read
 * neighbouring 16 bytes of shared memory. */
FUNCTION uint result_place(uint lane, uint i, uint width) {
    return i / 4u * (width * 4u / REGISTERS) + lane * 4u + i % 4u;
}

#define BUFFERS(INPUT, OUTPUT) \
    INPUT(0, float, a) \
    INPUT(1, float, b) \
    INPUT(2, float, bias) \
    OUTPUT(3, float, c)
#define SHARED(ARRAY) \
    ARRAY(float, a_tile, A_FLOATS) \
    ARRAY(float, b_tile, B_FLOATS)

KERNEL(gemm_parameters, BUFFERS, SHARED) {
    uint tile_n = GROUP % p.tiles_n * TILE_N;
    uint tile_m = GROUP / p.tiles_n % p.tiles_m * TILE_M;
    uint part = GROUP / p.tiles_n / p.tiles_m % GROUP_COUNT(p);
    uint split = GROUP / p.tiles_n / p.tiles_m / GROUP_COUNT(p);
    uint k_begin = split * p.split_length;
    uint k_end = min(k_begin + p.split_length, p.k);
    uint lane_n = THREAD % (TILE_N / REGISTERS);
    uint lane_m = THREAD / (TILE_N / REGISTERS);

    float sums[REGISTERS * REGISTERS];
    UNROLL
    for (uint i = 0u; i < REGISTERS * REGISTERS; i++) {
        sums[i] = 0.0f;
    }

    for (uint k_tile = k_begin; k_tile < k_end; k_tile += TILE_K) {
        UNROLL
        for (uint i = 0u; i < A_LOADS; i++) {
            uint m = place_across(i * GROUP_SIZE + THREAD, TILE_M, TRANSPOSE_A == 0u);
            uint k = place_along_k(i * GROUP_SIZE + THREAD, TILE_M, TRANSPOSE_A == 0u);
            uint index = a_index(p, part, tile_m + m, k_tile + k);
            bool exists = tile_m + m < p.m && k_tile + k < k_end && index != ABSENT;
            float value = a[exists ? index : 0u];
            a_tile[k * A_STRIDE + m] = exists ? value : 0.0f;
        }
        UNROLL
        for (uint i = 0u; i < B_LOADS; i++) {
            uint n = place_across(i * GROUP_SIZE + THREAD, TILE_N, TRANSPOSE_B != 0u);
            uint k = place_along_k(i * GROUP_SIZE + THREAD, TILE_N, TRANSPOSE_B != 0u);
            bool exists = tile_n + n < p.n && k_tile + k < k_end;
            float value = b[exists ? b_index(p, part, k_tile + k, tile_n + n) : 0u];
            b_tile[k * B_STRIDE + n] = exists ? value : 0.0f;
        }
        BARRIER();
        for (uint k = 0u; k < TILE_K; k++) {
            float row[REGISTERS];
            UNROLL
            for (uint j = 0u; j < REGISTERS; j++) {
                row[j] = b_tile[k * B_STRIDE + result_place(lane_n, j, TILE_N)];
            }
            UNROLL
            for (uint i = 0u; i < REGISTERS; i++) {
                float factor = a_tile[k * A_STRIDE + result_place(lane_m, i, TILE_M)];
                UNROLL
                for (uint j = 0u; j < REGISTERS; j++) {
                    sums[i * REGISTERS + j] += factor * row[j];
                }
            }
        }
        BARRIER();
    }

    UNROLL
    for (uint j = 0u; j < REGISTERS; j++) {
        uint n = tile_n + result_place(lane_n, j, TILE_N);
        bool wanted = n < p.n && k_begin < p.k;
        float offset = wanted && p.has_bias != 0u ? bias[part * p.n + n] : 0.0f;
        UNROLL
        for (uint i = 0u; i < REGISTERS; i++) {
            uint m = tile_m + result_place(lane_m, i, TILE_M);
            if (wanted && m < p.m) {
                c[((split * p.m + m) * GROUP_COUNT(p) + part) * p.n + n] =
                    sums[i * REGISTERS + j] + offset;
            }
        }
    }
}
