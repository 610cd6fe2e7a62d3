/* Sends updates to the cells of each line, given its indices in sorted order. One thread takes a
 * whole run of equal indices, so no two write one cell. One index, such as that of padding, may
 * fill a line; so an earlier pass can sum the blocks that lie within a run, for this one to leap
 * over. */
#include "lines.glsl"

#define BUFFERS(INPUT, OUTPUT) \
    INPUT(0, uint, updates) \
    INPUT(1, uint, keys) \
    INPUT(2, uint, places) \
    INPUT(3, uint, block_sums) \
    OUTPUT(4, uint, result)

#define KEY(rank) keys[index_place(p.indices, own, rank)]
#define IN_LINE(size, place) ((own.outer * (size) + (place)) * p.inner.value + own.inner)
#define UPDATE(rank) updates[IN_LINE(p.listed, places[index_place(p.indices, own, rank)])]

/* Floats are added in parts of this many terms, which keeps a long sum accurate. */
#define PART_TERMS 64u

KERNEL(scatter_parameters, BUFFERS, NO_SHARED) {
    if (ITEM >= p.count) {
        return;
    }
    line_item own = find_line_item(ITEM, p.threads, p.inner);
    uint block = 1u << p.block_shift;
    bool sums_block = p.mode == SCATTER_SUMS_BLOCKS;
    uint rank = sums_block ? own.place * block : own.place;
    uint end = sums_block ? rank + block : p.listed;
    uint key = KEY(rank);
    if (key >= p.cells) {
        return;
    }
    if (p.mode == SCATTER_REPLACES) {
        if (rank + 1u == end || KEY(rank + 1u) != key) {
            result[IN_LINE(p.cells, key)] = UPDATE(rank);
        }
        return;
    }
    if (sums_block ? KEY(end - 1u) != key : (rank > 0u && KEY(rank - 1u) == key)) {
        return;
    }
    uint whole = 0u;
    float sum = 0.0f;
    float part = 0.0f;
    for (uint terms = 1u; rank < end && KEY(rank) == key; terms++) {
        bool leaps = p.mode == SCATTER_ADDS_BLOCKS && (rank & (block - 1u)) == 0u &&
                     rank + block <= end && KEY(rank + block - 1u) == key;
        uint term = leaps ? block_sums[IN_LINE(p.listed >> p.block_shift, rank >> p.block_shift)]
                          : UPDATE(rank);
        rank += leaps ? block : 1u;
        whole += term;
        part += FLOAT_FROM_BITS(term);
        if (terms % PART_TERMS == 0u) {
            sum += part;
            part = 0.0f;
        }
    }
    uint to = sums_block ? ITEM : IN_LINE(p.cells, key);
    uint base = sums_block ? 0u : result[to];
    float total = FLOAT_FROM_BITS(base) + (sum + part) * (sums_block ? 1.0f : p.scale);
    result[to] = p.holds_floats != 0u ? BITS_OF_FLOAT(total) : base + whole;
}
