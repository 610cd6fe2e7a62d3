/* The least times of a piece of work that is timed until they agree. Other work that holds it up
 * for a moment can spoil several times in a row, but seldom by the same amount. */
#ifndef BERTH_CORE_MEASURE_BEST_TIMES_H
#define BERTH_CORE_MEASURE_BEST_TIMES_H

#include <stdbool.h>

enum { KEPT_TIMES = 3 };

/* Starts as zeros. */
typedef struct {
    double least[KEPT_TIMES]; /* In rising order. */
    int count;                /* Of all that were added. */
} best_times;

void bt_best_times_add(best_times *self, double seconds);

/* Whether they agree, or so many were taken that more would not help. */
bool bt_best_times_suffice(const best_times *self);

/* The middle one if they agree, and otherwise the least. */
double bt_best_times_usual(const best_times *self);

#endif
