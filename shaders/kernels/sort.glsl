/* One pass of a stable merge sort of each line, which joins every `ways` sorted runs into one. A
 * thread finds where its entry goes by counting those that come before it, so none waits for
 * another. The first pass reads the values, and gives each a key and its place in the line. */
#include "lines.glsl"

#define BUFFERS(INPUT, OUTPUT) \
    INPUT(0, uint, source) \
    INPUT(1, uint, source_places) \
    OUTPUT(2, uint, keys) \
    OUTPUT(3, uint, places)

#define SIGN_BIT 0x80000000u

/* A word that sorts as its value does. Both zeros are equal, and so are all NaNs. */
FUNCTION uint key_of(sort_parameters sort, uint word) {
    bool is_negative = word >= SIGN_BIT;
    if (sort.holds_floats == 0u) {
        return (word + (is_negative ? sort.wrap : 0u)) ^ sort.flip;
    }
    uint key =
        is_nan(FLOAT_FROM_BITS(word)) ? SIGN_BIT - 1u : (is_negative ? SIGN_BIT - word : word);
    return key ^ sort.flip;
}

KERNEL(sort_parameters, BUFFERS, NO_SHARED) {
    if (ITEM >= p.count) {
        return;
    }
    line_item own = find_line_item(ITEM, p.held, p.inner);
    uint line = ITEM - own.place * p.inner.value;
    uint merged = own.place / (p.run * p.ways);
    uint begin = merged * p.run * p.ways;
    uint end = min(begin + p.run * p.ways, p.held.value);
    uint key = p.is_first != 0u ? key_of(p, source[ITEM]) : source[ITEM];
    uint rank = 0u;
    if (p.is_first != 0u) {
        for (uint other = begin; other < end && rank < p.kept; other++) {
            uint rival = key_of(p, source[line + other * p.inner.value]);
            rank += rival < key || (rival == key && other < own.place) ? 1u : 0u;
        }
    } else {
        for (uint run = begin; run < end && rank < p.kept; run += p.run) {
            uint low = run;
            uint high = min(run + p.run, end);
            while (low < high) {
                uint other = (low + high) / 2u;
                uint rival = source[line + other * p.inner.value];
                bool precedes = rival < key || (rival == key && other < own.place);
                low = precedes ? other + 1u : low;
                high = precedes ? high : other;
            }
            rank += low - run;
        }
    }
    if (rank < p.kept) {
        uint to = (own.outer * p.result_held + merged * p.kept + rank) * p.inner.value + own.inner;
        keys[to] = key;
        places[to] = p.is_first != 0u ? own.place : source_places[ITEM];
    }
}
