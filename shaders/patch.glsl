/* How a convolution reads its operands. It needs the constants PASS, STRIDED and GROUPED. */

#define GROUP_COUNT(s) (GROUPED != 0u ? (s).groups : 1u)

/* The index of an element that reads as zero. */
#define ABSENT 0xFFFFFFFFu

/* Where in the source image one element of one pixel's patch is, in group number `part`. A
 * coordinate before the image wraps round to a large number, so one comparison finds padding on
 * either side. */
FUNCTION uint patch_index(gemm_parameters s, uint part, uint pixel, uint element) {
    uint line = quotient(pixel, s.grid_width);
    uint picture = quotient(line, s.grid_height);
    uint y = line - picture * s.grid_height.value;
    uint x = pixel - line * s.grid_width.value;
    uint tap = quotient(element, s.channels);
    uint tap_y = quotient(tap, s.kernel_width);
    uint reach_y = tap_y * s.dilation_y - s.before_y;
    uint reach_x = (tap - tap_y * s.kernel_width.value) * s.dilation_x - s.before_x;
    bool exists = true;
    if (PASS != PASS_INPUT_GRAD) {
        y = y * s.stride_y.value + reach_y;
        x = x * s.stride_x.value + reach_x;
    } else if (STRIDED == 0u) {
        y -= reach_y;
        x -= reach_x;
    } else {
        uint spread_y = y - reach_y;
        uint spread_x = x - reach_x;
        y = quotient(spread_y, s.stride_y);
        x = quotient(spread_x, s.stride_x);
        exists = y * s.stride_y.value == spread_y && x * s.stride_x.value == spread_x;
    }
    uint cell = (picture * s.source_height + y) * s.source_width + x;
    exists = exists && y < s.source_height && x < s.source_width;
    return exists ? (cell * GROUP_COUNT(s) + part - tap) * s.channels.value + element : ABSENT;
}

/* Where the element of B is: in the kernel or, for the kernel's gradient, in dy. */
FUNCTION uint factor_index(gemm_parameters s, uint part, uint k, uint n) {
    if (PASS == PASS_INPUT_GRAD) {
        uint tap = quotient(k, s.channels);
        return ((tap * s.n + n) * GROUP_COUNT(s) + part - tap) * s.channels.value + k;
    }
    return (k * GROUP_COUNT(s) + part) * s.n + n;
}
