/* Sets every element to one value. */
#define BUFFERS(INPUT, OUTPUT) OUTPUT(0, float, result)

KERNEL(fill_parameters, BUFFERS, NO_SHARED) {
    if (ITEM < p.count) {
        result[ITEM] = p.value;
    }
}
