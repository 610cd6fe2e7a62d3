/* Takes from each line the elements that its indices list. */
#include "lines.glsl"

#define BUFFERS(INPUT, OUTPUT) \
    INPUT(0, uint, x) \
    INPUT(1, int, indices) \
    OUTPUT(2, uint, result)

KERNEL(take_parameters, BUFFERS, NO_SHARED) {
    if (ITEM >= p.count) {
        return;
    }
    line_item own = find_line_item(ITEM, p.listed, p.inner);
    int index = indices[index_place(p.indices, own, own.place)];
    uint cell = TO_UINT(index) + (index < 0 ? p.cells : 0u);
    result[ITEM] =
        cell < p.cells ? x[(own.outer * p.cells + cell) * p.inner.value + own.inner] : 0u;
}
