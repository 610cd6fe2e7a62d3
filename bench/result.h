/* The results as JSON, from which the tables and the files are all made. */
#ifndef BERTH_BENCH_RESULT_H
#define BERTH_BENCH_RESULT_H

#include "candidate.h"

/* One finished candidate's figures, with its speed-up over `baseline`. */
json_t *result_value(const candidate *self, const candidate *baseline);

/* The system and its devices. */
json_t *machine_value(const bench_plan *plan);

/* The whole document: the machine, the results and the crossovers. */
json_t *document_value(const bench_plan *plan, json_t *results);

/* Sorts the values, and gives the one at a rank from 0, the least, to 1; or NaN if there is none.
 */
double value_at_rank(double *values, size_t count, double rank);

/* A member of an object, or NaN if it is not a number. */
double number_at(const json_t *object, const char *key);

/* A member of an object, or "" if it is not a string. */
const char *text_at(const json_t *object, const char *key);

/* Whether two results are of one model, input and candidate, at any batch sizes. */
bool same_series(const json_t *a, const json_t *b);

#endif
