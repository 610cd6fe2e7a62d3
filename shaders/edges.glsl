/* What lies beyond the edges of an image. */

/* Keeps a cell's number within an int. */
#define LARGEST_SHIFT 1073741824.0f

/* GLSL leaves the remainder of a negative number undefined. */
FUNCTION int wrap(int cell, int period) {
    int reduced = (cell < 0 ? -cell - 1 : cell) % period;
    return cell < 0 ? period - 1 - reduced : reduced;
}

/* The cell that stands for one anywhere along an axis. With a constant fill, that is itself. */
FUNCTION int fold(uint edge, int cell, int size) {
    if (edge == EDGE_REFLECT) {
        return min(wrap(cell, 2 * size), wrap(-cell - 1, 2 * size));
    }
    if (edge == EDGE_WRAP) {
        return wrap(cell, size);
    }
    return edge == EDGE_NEAREST ? clamp(cell, 0, size - 1) : cell;
}
