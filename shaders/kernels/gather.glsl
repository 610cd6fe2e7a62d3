/* Converts elements, taking either all of a tensor or, with INDEXED, the listed rows. Bytes are
 * read as words, because 8-bit storage is an optional feature. */
CONSTANT(1, SOURCE);
CONSTANT(2, TARGET);
CONSTANT(3, INDEXED);

/* The last float below 2^31. */
#define LARGEST_INT 2147483520.0f

#define BUFFERS(INPUT, OUTPUT) \
    INPUT(0, uint, table) \
    INPUT(1, uint, indices) \
    OUTPUT(2, uint, result)

KERNEL(gather_parameters, BUFFERS, NO_SHARED) {
    uint i = ITEM;
    if (i >= p.count) {
        return;
    }
    uint index = i;
    if (INDEXED != 0u) {
        uint row = quotient(i, p.width);
        uint source_row = indices[row];
        if (source_row - p.first_row >= p.window_rows) {
            if (source_row >= p.table_rows) {
                result[i] = 0u;
            }
            return;
        }
        index = p.skew + (source_row - p.first_row - row) * p.width.value + i;
    }
    uint bits =
        SOURCE == ELEMENT_UINT8 ? (table[index / 4u] >> (index % 4u * 8u)) & 0xFFu : table[index];
    float value = SOURCE == ELEMENT_FLOAT32 ? FLOAT_FROM_BITS(bits) : TO_FLOAT(TO_INT(bits));
    if (TARGET == ELEMENT_FLOAT32) {
        bits = BITS_OF_FLOAT(value * p.scale);
    } else if (SOURCE == ELEMENT_FLOAT32) {
        bits = is_nan(value) ? 0u : TO_UINT(TO_INT(clamp(value, -LARGEST_INT, LARGEST_INT)));
    }
    result[i] = bits;
}
