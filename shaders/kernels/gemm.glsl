/* C = A B on a GPU, for the matrices that operands.glsl describes.
 *
 * A group computes a TILE_M x TILE_N tile of C, in steps of TILE_K terms. While it multiplies one
 * step out of shared memory, the next is on its way into registers. Each thread keeps THREAD_M x
 * THREAD_N results. A small tile has threads to spare, so they form slices that share each step's
 * terms, and add their results at the end.
 *
 * The splits of K take the steps in turn, which keeps them even when some steps are skipped. With
 * more than one, C is a stack of partial results.
 */
CONSTANT(1, PASS);
CONSTANT(2, TRAITS);
CONSTANT(3, TILE_M);
CONSTANT(4, TILE_N);
CONSTANT(5, TILE_K);
CONSTANT(6, THREAD_M);
CONSTANT(7, THREAD_N);
CONSTANT(8, STAGES); /* With 2 copies of the shared tiles, a step needs one barrier and not two. */

/* Arrays must also have a size while every constant is still 1, so these round up. */
#define CEILING(n, by) (((n) + (by)-1u) / (by))
#define QUADS(floats) CEILING(floats, 4u)

#define LANES_M (TILE_M / THREAD_M)
#define LANES_N (TILE_N / THREAD_N)
#define LANES (LANES_M * LANES_N)
#define SLICES (GROUP_SIZE / LANES)
#define QUADS_K QUADS(TILE_K)
#define QUADS_N QUADS(THREAD_N)

/* 32 neighbouring threads are 4 lanes by 8, so they read at most 128 bytes of either tile at once,
 * which is one pass over the banks. */
#define RUN (LANES_N < 8u ? LANES_N : 8u)

#define WIDTH(operand) ((operand) == OPERAND_A ? TILE_M : TILE_N)
#define LOADS(width) CEILING(QUADS(width) * TILE_K, GROUP_SIZE)
#define ALL_LOADS (LOADS(TILE_M) + LOADS(TILE_N))

/* An odd number of quads between rows puts those that are written together in different banks. */
#define PADDED(width) (QUADS(width) + 1u)
#define STAGE_QUADS (TILE_K * (PADDED(TILE_M) + PADDED(TILE_N)))
#define TILE_START(operand) ((operand) == OPERAND_A ? 0u : TILE_K * PADDED(TILE_M))
#define PARTIAL_QUADS (SLICES > 1u ? GROUP_SIZE * 4u : 0u)
#define SHARED_QUADS (STAGES * STAGE_QUADS > PARTIAL_QUADS ? STAGES * STAGE_QUADS : PARTIAL_QUADS)
#define SHARED(ARRAY) ARRAY(float4, tiles, SHARED_QUADS)

#include "operands.glsl"

/* A shared tile is made of 4x4 blocks, each of 4 quads that lie as they did in memory: along K or
 * across it. So every access moves 16 bytes, and transposing is only a choice of registers. */
FUNCTION uint tile_slot(uint operand, uint block, uint block_k, uint line) {
    return block + (IS_ALONG_K(operand) ? (line * QUADS_K + block_k) * PADDED(WIDTH(operand))
                                        : (block_k * 4u + line) * QUADS(WIDTH(operand)));
}

/* A thread's loads are those of A and then those of B. Neighbouring threads load neighbouring
 * quads, and all of a thread's loads of one operand are at the same place along K. */
FUNCTION uint load_operand(uint load) {
    return load < LOADS(TILE_M) ? OPERAND_A : OPERAND_B;
}

FUNCTION uint load_k(uint operand) {
    return IS_ALONG_K(operand) ? THREAD % QUADS_K * 4u : THREAD / (GROUP_SIZE / TILE_K);
}

FUNCTION uint load_outer(uint load) {
    uint operand = load_operand(load);
    uint first = IS_ALONG_K(operand) ? THREAD / QUADS_K : THREAD % (GROUP_SIZE / TILE_K) * 4u;
    return first + (operand == OPERAND_A ? load : load - LOADS(TILE_M)) * (GROUP_SIZE / QUADS_K);
}

FUNCTION uint load_slot(uint load) {
    uint operand = load_operand(load);
    uint outer = load_outer(load);
    uint k = load_k(operand);
    return TILE_START(operand) +
           tile_slot(operand, outer / 4u, k / 4u, (IS_ALONG_K(operand) ? outer : k) % 4u);
}

/* In a whole step, a load is always as far from the step's start. With that added here, the rest of
 * its place is the same for the whole group. */
FUNCTION quad_places own_quad(product_parameters s, assignment job, uint load) {
    uint operand = load_operand(load);
    quad_places quad = outer_quad(s, job, operand, load_outer(load));
    uint along_k = inner_place(s, job, operand, 0u, load_k(operand)).index -
                   inner_place(s, job, operand, 0u, 0u).index;
    UNROLL
    for (uint i = 0u; i < 4u; i++) {
        quad.of[i].index += HAS(TRAIT_WHOLE_STEPS) ? along_k : 0u;
    }
    return quad;
}

/* A narrow tile may have fewer quads than there are threads. */
FUNCTION bool is_staged(uint load) {
    uint width = WIDTH(load_operand(load));
    return width * QUADS_K % GROUP_SIZE == 0u || load_outer(load) < width;
}

/* A thread's blocks of results are spread over the tile, a block for each lane apart. */
#define LANE (THREAD % LANES)
#define LANE_M (LANE / RUN % LANES_M)
#define LANE_N (LANE % RUN + LANE / (RUN * LANES_M) * RUN)
#define SLICE (SLICES > 1u ? THREAD / LANES : 0u)

/* Room for 8x8. GLSL cannot copy an array whose size is a specialization constant. */
STRUCT(results) {
    float4 quads[16];
};

/* Adds four terms to each of a thread's results. Its first blocks are at these slots. */
SHARED_FUNCTION results add_terms(results sums, uint slot_a, uint slot_b,
                                  uint block_k WITH_SHARED) {
    float4 right[QUADS_N * 4u];
    UNROLL
    for (uint j = 0u; j < QUADS_N; j++) {
        float4 lines[4];
        UNROLL
        for (uint line = 0u; line < 4u; line++) {
            lines[line] = tiles[slot_b + tile_slot(OPERAND_B, j * LANES_N, block_k, line)];
        }
        UNROLL
        for (uint k = 0u; k < 4u; k++) {
            float4 across = FLOAT4(component(lines[0], k), component(lines[1], k),
                                   component(lines[2], k), component(lines[3], k));
            right[j * 4u + k] = IS_ALONG_K(OPERAND_B) ? across : lines[k];
        }
    }
    UNROLL
    for (uint i = 0u; i < THREAD_M; i++) {
        float4 left = tiles[slot_a + tile_slot(OPERAND_A, i / 4u * LANES_M, block_k, i % 4u)];
        UNROLL
        for (uint e = 0u; e < 4u; e++) {
            uint row = IS_ALONG_K(OPERAND_A) ? i : i / 4u * 4u + e;
            uint k = IS_ALONG_K(OPERAND_A) ? e : i % 4u;
            UNROLL
            for (uint j = 0u; j < QUADS_N; j++) {
                sums.quads[row * QUADS_N + j] += component(left, e) * right[j * 4u + k];
            }
        }
    }
    return sums;
}

FUNCTION void write_results(product_parameters s, assignment job, results sums WITH_BUFFERS) {
    UNROLL
    for (uint j = 0u; j < QUADS_N; j++) {
        uint column = (LANE_N + j * LANES_N) * 4u;
        float4 shift = read_bias(s, job, column AND_BUFFERS);
        UNROLL
        for (uint i = 0u; i < THREAD_M; i++) {
            place row = result_row(s, job, (LANE_M + i / 4u * LANES_M) * 4u + i % 4u);
            write_quad(s, job, row, column, sums.quads[i * QUADS_N + j] + shift AND_BUFFERS);
        }
    }
}

/* There are at least 4 slices of one block a thread. Each of the first 4 adds one row of it. */
SHARED_FUNCTION void write_slices(product_parameters s, assignment job WITH_BUFFERS WITH_SHARED) {
    float4 sum = ZERO_QUAD;
    UNROLL
    for (uint slice = 0u; slice < SLICES; slice++) {
        sum += tiles[slice * 4u * LANES + THREAD];
    }
    sum += read_bias(s, job, LANE_N * 4u AND_BUFFERS);
    write_quad(s, job, result_row(s, job, LANE_M * 4u + SLICE), LANE_N * 4u, sum AND_BUFFERS);
}

/* The first term of a split's next step. After its last step, it fetches step 0 in vain. */
STRUCT(step_cursor) {
    uint next;
    uint fetched;
};

FUNCTION step_cursor find_step(product_parameters s, assignment job, stretch own, uint from) {
    step_cursor cursor;
    do {
        cursor.next = from;
        cursor.fetched = from < s.k ? from : 0u;
        from += s.splits * TILE_K;
    } while (is_empty_step(s, job, own, cursor.fetched) && cursor.next < s.k);
    return cursor;
}

/* A macro, because GLSL cannot pass an array whose size is a specialization constant. */
#define FETCH_STEP(step) \
    UNROLL \
    for (uint i = 0u; i < ALL_LOADS; i++) { \
        uint operand = load_operand(i); \
        quad_places inner = \
            inner_quad(p, job, operand, step, HAS(TRAIT_WHOLE_STEPS) ? 0u : load_k(operand)); \
        fetched[i] = fetch_quad(p, operand, outer[i], inner AND_BUFFERS); \
    }

MAIN(product_parameters, BUFFERS, SHARED) {
    assignment job = find_assignment(p);
    stretch own = own_stretch(p, job);
    uint slot_a = tile_slot(OPERAND_A, LANE_M, SLICE, 0u);
    uint slot_b = TILE_START(OPERAND_B) + tile_slot(OPERAND_B, LANE_N, SLICE, 0u);
    quad_places outer[ALL_LOADS];
    uint slots[ALL_LOADS];
    UNROLL
    for (uint i = 0u; i < ALL_LOADS; i++) {
        outer[i] = own_quad(p, job, i);
        slots[i] = load_slot(i);
    }
    for (uint tap = 0u; tap < marking_trips(p, job); tap++) {
        UNROLL
        for (uint i = 0u; i < LOADS(TILE_M); i++) {
            outer[i] = mark_quad(p, job, tap, outer[i]);
        }
    }
    results sums;
    UNROLL
    for (uint i = 0u; i < 16u; i++) {
        sums.quads[i] = ZERO_QUAD;
    }

    /* What is fetched is first used in the next trip, or a compiler would move the fetch down to
     * its use. Nor is it under a condition, where it would be waited for at once. */
    step_cursor cursor = find_step(p, job, own, job.split * TILE_K);
    arriving_quad fetched[ALL_LOADS];
    FETCH_STEP(cursor.fetched);
    uint stage = 0u;
    while (cursor.next < p.k) {
        if (STAGES == 1u) {
            BARRIER();
        }
        UNROLL
        for (uint i = 0u; i < ALL_LOADS; i++) {
            if (is_staged(i)) {
                tiles[stage + slots[i]] = settle(fetched[i]);
            }
        }
        BARRIER();
        cursor = find_step(p, job, own, cursor.next + p.splits * TILE_K);
        FETCH_STEP(cursor.fetched);
        UNROLL
        for (uint i = 0u; i < QUADS_K / SLICES; i++) {
            sums = add_terms(sums, stage + slot_a, stage + slot_b, i * SLICES AND_SHARED);
        }
        stage = (STAGES - 1u) * STAGE_QUADS - stage;
    }

    if (SLICES > 1u) {
        BARRIER();
        UNROLL
        for (uint i = 0u; i < 4u; i++) {
            tiles[(SLICE * 4u + i) * LANES + LANE] = sums.quads[i];
        }
        BARRIER();
    }
    /* Folding the groups into three axes may have added some. */
    if (job.split < p.splits && SLICES == 1u) {
        write_results(p, job, sums AND_BUFFERS);
    } else if (job.split < p.splits && SLICE < 4u) {
        write_slices(p, job AND_BUFFERS AND_SHARED);
    }
}
