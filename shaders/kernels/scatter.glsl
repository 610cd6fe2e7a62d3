/* Adds rows of dy to the rows of a table that one chunk of sorted indices lists. The threads at the
 * start of a run of equal indices sum the whole run, so no two threads write one element. */
#define BUFFERS(INPUT, OUTPUT) \
    INPUT(0, float, dy) \
    INPUT(1, uint, indices) \
    INPUT(2, uint, order) \
    OUTPUT(3, float, table)

KERNEL(scatter_parameters, BUFFERS, NO_SHARED) {
    if (ITEM >= p.count) {
        return;
    }
    uint column = ITEM - quotient(ITEM, p.width) * p.width.value;
    uint rank = p.begin + quotient(ITEM, p.width);
    uint row = indices[order[rank]];
    if (row >= p.table_rows || (rank > p.begin && indices[order[rank - 1u]] == row)) {
        return;
    }
    float sum = 0.0f;
    for (; rank < p.end && indices[order[rank]] == row; rank++) {
        sum += dy[order[rank] * p.width.value + column];
    }
    table[row * p.width.value + column] += sum * p.scale;
}
