/* Keeps the least of a run of times, and judges whether they agree. */
#include "core/measure/best_times.h"

#include "core/measure/timing.h"

enum { MOST_TIMES = 12 };

/* The shortest ops vary by this much on an idle machine. */
static const double jitter_seconds = 20e-6;

void bt_best_times_add(best_times *self, double seconds) {
    int place = self->count < KEPT_TIMES ? self->count : KEPT_TIMES;
    for (; place > 0 && seconds < self->least[place - 1]; place--) {
        if (place < KEPT_TIMES) {
            self->least[place] = self->least[place - 1];
        }
    }
    if (place < KEPT_TIMES) {
        self->least[place] = seconds;
    }
    self->count++;
}

static bool agree(const best_times *self) {
    return self->count >= KEPT_TIMES &&
           !is_unsteady(self->least[KEPT_TIMES - 1] - jitter_seconds, self->least[0]);
}

bool bt_best_times_suffice(const best_times *self) {
    return agree(self) || self->count >= MOST_TIMES;
}

double bt_best_times_usual(const best_times *self) {
    return self->least[agree(self) ? KEPT_TIMES / 2 : 0];
}
