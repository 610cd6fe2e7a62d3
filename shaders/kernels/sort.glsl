/* Lists the places of the indices in each chunk in the order of their values, keeping equal ones in
 * their own order. A thread finds where its place goes by counting those that come before it. */
#define BUFFERS(INPUT, OUTPUT) \
    INPUT(0, uint, indices) \
    OUTPUT(1, uint, order)

KERNEL(sort_parameters, BUFFERS, NO_SHARED) {
    uint i = ITEM;
    if (i >= p.count) {
        return;
    }
    uint begin = i - i % p.chunk_length;
    uint end = min(begin + p.chunk_length, p.count);
    uint own = indices[i];
    uint rank = begin;
    for (uint other = begin; other < end; other++) {
        uint value = indices[other];
        rank += value < own || (value == own && other < i) ? 1u : 0u;
    }
    order[rank] = i;
}
