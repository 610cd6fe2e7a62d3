/* A thread combines one block of a line. It gives the block's total, or the running totals within
 * it, which go on from a carry: the total of the blocks before. */
#include "lines.glsl"

#define BUFFERS(INPUT, OUTPUT) \
    INPUT(0, uint, x) \
    INPUT(1, uint, carries) \
    OUTPUT(2, uint, result)

FUNCTION uint combine(uint function, uint a, uint b) {
    if (function == SCAN_FLOAT_SUM) {
        return BITS_OF_FLOAT(FLOAT_FROM_BITS(a) + FLOAT_FROM_BITS(b));
    }
    if (function == SCAN_FLOAT_PRODUCT) {
        return BITS_OF_FLOAT(FLOAT_FROM_BITS(a) * FLOAT_FROM_BITS(b));
    }
    if (function == SCAN_INT_MAX) {
        return TO_INT(a) > TO_INT(b) ? a : b;
    }
    return function == SCAN_INT_SUM ? a + b : a * b;
}

KERNEL(scan_parameters, BUFFERS, NO_SHARED) {
    if (ITEM >= p.count) {
        return;
    }
    line_item own = find_line_item(ITEM, p.blocks, p.inner);
    uint carry = p.mode != SCAN_TOTALS && p.blocks.value > 1u ? carries[ITEM] : p.identity;
    uint total = p.identity;
    uint end = min((own.place + 1u) * SCAN_BLOCK, p.cells);
    for (uint i = own.place * SCAN_BLOCK; i < end; i++) {
        uint cell = p.reverse != 0u ? p.cells - 1u - i : i;
        uint at = (own.outer * p.cells + cell) * p.inner.value + own.inner;
        uint before = total;
        total = combine(p.function, before, x[at]);
        if (p.mode != SCAN_TOTALS) {
            result[at] = combine(p.function, carry, p.mode == SCAN_EXCLUSIVE ? before : total);
        }
    }
    if (p.mode == SCAN_TOTALS) {
        result[ITEM] = total;
    }
}
