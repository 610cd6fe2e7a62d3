/* For the kernels that work along the middle axis of outer x length x inner. */
STRUCT(line_item) {
    uint outer;
    uint place;
    uint inner;
};

FUNCTION line_item find_line_item(uint item, divisor places, divisor inner) {
    line_item found;
    uint row = quotient(item, inner);
    found.outer = quotient(row, places);
    found.place = row - found.outer * places.value;
    found.inner = item - row * inner.value;
    return found;
}

/* Where the index for a place in an item's line is. */
FUNCTION uint index_place(index_strides strides, line_item item, uint place) {
    return item.outer * strides.outer + place * strides.place + item.inner * strides.inner;
}
