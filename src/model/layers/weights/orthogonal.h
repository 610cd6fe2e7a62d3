/* Random orthogonal matrices. */
#ifndef BERTH_MODEL_LAYERS_WEIGHTS_ORTHOGONAL_H
#define BERTH_MODEL_LAYERS_WEIGHTS_ORTHOGONAL_H

#include <stdbool.h>
#include <stddef.h>

/* Fills `matrix` with orthogonal rows or columns, whichever are fewer, of the length `gain`. They
 * are uniformly distributed if `normals` holds as many standard normal numbers, which it spoils.
 * Returns false if memory ran out. */
bool bt_orthogonalize(float *normals, size_t rows, size_t columns, double gain, float *matrix);

#endif
