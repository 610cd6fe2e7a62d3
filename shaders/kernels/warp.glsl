/* Samples images at given coordinates, with a thread for each element of the result. */
#include "edges.glsl"

#define BUFFERS(INPUT, OUTPUT) \
    INPUT(0, float, x) \
    INPUT(1, float, coordinates) \
    OUTPUT(2, float, result)

/* The two cells around a coordinate, and its way from the first to the second. */
STRUCT(neighbours) {
    int first;
    int second;
    float fraction;
};

FUNCTION neighbours find_neighbours(warp_parameters s, float coordinate, int size) {
    float at = is_nan(coordinate) ? 0.0f : clamp(coordinate, -LARGEST_SHIFT, LARGEST_SHIFT);
    if (s.is_bilinear == 0u) {
        float rounded = floor(fabs(at)) + (fabs(at) - floor(fabs(at)) >= 0.5f ? 1.0f : 0.0f);
        at = at < 0.0f ? -rounded : rounded;
    }
    int cell = TO_INT(floor(at));
    neighbours found = {cell, cell + 1, at - floor(at)};
    if (cell < 0 || cell + 1 >= size) {
        found.first = fold(s.edge, cell, size);
        found.second = fold(s.edge, cell + 1, size);
    }
    return found;
}

RESOURCES(warp_parameters, BUFFERS, NO_SHARED)

/* `origin` is the element's channel of its image's first pixel. */
FUNCTION float read_pixel(warp_parameters s, uint origin, int row, int column WITH_BUFFERS) {
    bool inside = row >= 0 && row < s.height && column >= 0 && column < s.width;
    return inside ? x[origin + TO_UINT(row * s.width + column) * s.channels.value] : s.fill_value;
}

FUNCTION float read_between(warp_parameters s, uint origin, int row,
                            neighbours across WITH_BUFFERS) {
    return (1.0f - across.fraction) * read_pixel(s, origin, row, across.first AND_BUFFERS) +
           across.fraction * read_pixel(s, origin, row, across.second AND_BUFFERS);
}

MAIN(warp_parameters, BUFFERS, NO_SHARED) {
    if (ITEM >= p.count) {
        return;
    }
    uint point = quotient(ITEM, p.channels);
    uint picture = quotient(point, p.points);
    uint origin = (picture * TO_UINT(p.height * p.width) - point) * p.channels.value + ITEM;
    uint listed = p.shares_points != 0u ? point - picture * p.points.value : point;
    float row = coordinates[2u * listed];
    float column = coordinates[2u * listed + 1u];
    neighbours down = find_neighbours(p, row, p.height);
    neighbours across = find_neighbours(p, column, p.width);
    float value;
    if (p.is_bilinear != 0u) {
        value = (1.0f - down.fraction) * read_between(p, origin, down.first, across AND_BUFFERS) +
                down.fraction * read_between(p, origin, down.second, across AND_BUFFERS);
    } else {
        value = read_pixel(p, origin, down.first, across.first AND_BUFFERS);
    }
    result[ITEM] = is_nan(row) || is_nan(column) ? NOT_A_NUMBER : value;
}
