/* C = A B on a CPU that runs OpenCL, for the matrices that operands.glsl describes.
 *
 * Such a driver runs a group's threads one after another and keeps their registers in memory. So
 * here a group is one thread, which works as a CPU's BLAS does: it packs a step of each operand,
 * and then holds 4 rows of 16 results in vector registers while it runs through the step's terms.
 * Its loops stop at the matrices' edges, so one tile serves every size.
 */
CONSTANT(1, PASS);
CONSTANT(2, TRAITS);
CONSTANT(3, SERIAL_M);
CONSTANT(4, SERIAL_N);
CONSTANT(5, TILE_K);

#define TILE_M SERIAL_M
#define TILE_N SERIAL_N
#define PANELS ((TILE_N + 15u) / 16u)
#define SHARED NO_SHARED

#include "operands.glsl"

/* The 4x4 block of an operand at `outer[0..3]` and `inner[0..3]`, as it lies in memory. */
#define READ_LINE(operand, outer, first, inner, k, line) \
    settle(fetch_quad(p, operand, outer[(first) + (IS_ALONG_K(operand) ? (line) : 0u)], \
                      inner[(k) + (IS_ALONG_K(operand) ? 0u : (line))] AND_BUFFERS))

STRUCT(block) {
    float4 lines[4];
};

FUNCTION float4 column_of(block values, uint i) {
    return FLOAT4(component(values.lines[0], i), component(values.lines[1], i),
                  component(values.lines[2], i), component(values.lines[3], i));
}

MAIN(product_parameters, BUFFERS, SHARED) {
    assignment job = find_assignment(p);
    if (job.split >= p.splits) {
        return;
    }
    uint rows = (min(p.m - job.first_m, TO_UINT(TILE_M)) + 3u) / 4u * 4u;
    uint panels = (min(p.n - job.first_n, TO_UINT(TILE_N)) + 15u) / 16u;
    quad_places outer_a[TILE_M];
    quad_places outer_b[TILE_N];
    float16 sums[TILE_M * PANELS];
    for (uint i = 0u; i < rows; i += IS_ALONG_K(OPERAND_A) ? 1u : 4u) {
        outer_a[i] = outer_quad(p, job, OPERAND_A, i);
        for (uint tap = 0u; tap < marking_trips(p, job); tap++) {
            outer_a[i] = mark_quad(p, job, tap, outer_a[i]);
        }
    }
    for (uint j = 0u; j < panels * 16u; j += IS_ALONG_K(OPERAND_B) ? 1u : 4u) {
        outer_b[j] = outer_quad(p, job, OPERAND_B, j);
    }
    for (uint i = 0u; i < rows * panels; i++) {
        sums[i] = FLOAT16(ZERO_QUAD, ZERO_QUAD, ZERO_QUAD, ZERO_QUAD);
    }

    stretch own = own_stretch(p, job);
    for (uint step = job.split * TILE_K; step < p.k; step += p.splits * TILE_K) {
        if (is_empty_step(p, job, own, step)) {
            continue;
        }
        uint terms = (min(p.k - step, TO_UINT(TILE_K)) + 3u) / 4u * 4u;
        quad_places inner[TILE_K];
        for (uint k = 0u; k < terms; k += IS_ALONG_K(OPERAND_B) ? 4u : 1u) {
            inner[k] = inner_quad(p, job, OPERAND_B, step, k);
        }
        float16 right[PANELS * TILE_K];
        for (uint k = 0u; k < terms; k += 4u) {
            for (uint j = 0u; j < panels; j++) {
                block read[4];
                UNROLL
                for (uint i = 0u; i < 16u; i++) {
                    read[i / 4u].lines[i % 4u] =
                        READ_LINE(OPERAND_B, outer_b, j * 16u + i / 4u * 4u, inner, k, i % 4u);
                }
                UNROLL
                for (uint i = 0u; i < 4u; i++) {
                    right[j * TILE_K + k + i] =
                        IS_ALONG_K(OPERAND_B)
                            ? FLOAT16(column_of(read[0], i), column_of(read[1], i),
                                      column_of(read[2], i), column_of(read[3], i))
                            : FLOAT16(read[0].lines[i], read[1].lines[i], read[2].lines[i],
                                      read[3].lines[i]);
                }
            }
        }
        for (uint k = 0u; k < terms; k += IS_ALONG_K(OPERAND_A) ? 4u : 1u) {
            inner[k] = inner_quad(p, job, OPERAND_A, step, k);
        }
        for (uint first = 0u; first < rows; first += 4u) {
            float left[4u * TILE_K];
            for (uint k = 0u; k < terms; k += 4u) {
                UNROLL
                for (uint line = 0u; line < 4u; line++) {
                    float4 quad = READ_LINE(OPERAND_A, outer_a, first, inner, k, line);
                    UNROLL
                    for (uint e = 0u; e < 4u; e++) {
                        left[(k + line) * 4u + e] = component(quad, e);
                    }
                }
            }
            for (uint j = 0u; j < panels; j++) {
                float16 held[4];
                UNROLL
                for (uint i = 0u; i < 4u; i++) {
                    held[i] = sums[j * rows + first + i];
                }
                for (uint k = 0u; k < terms; k += 4u) {
                    UNROLL
                    for (uint e = 0u; e < 16u; e++) {
                        uint within = IS_ALONG_K(OPERAND_A) ? e % 4u * 4u + e / 4u : e;
                        held[e % 4u] += right[j * TILE_K + k + e / 4u] * left[k * 4u + within];
                    }
                }
                UNROLL
                for (uint i = 0u; i < 4u; i++) {
                    sums[j * rows + first + i] = held[i];
                }
            }
        }
    }

    for (uint i = 0u; i < rows; i++) {
        place row = result_row(p, job, i);
        for (uint j = 0u; j < panels * 4u; j++) {
            float4 sum = QUAD_OF(sums[j / 4u * rows + i], j % 4u);
            write_quad(p, job, row, j * 4u,
                       sum + read_bias(p, job, j * 4u AND_BUFFERS) AND_BUFFERS);
        }
    }
}
