/* What a cell that is no plain number may stand for. */
#ifndef BERTH_IO_CSV_WORDS_H
#define BERTH_IO_CSV_WORDS_H

#include "io/text.h"

/* Whether it marks a missing value, wherever it stands. */
bool bt_marks_gap(const char *text);

/* The same with marks such as "None" and "-", which as a target could be a class's name. */
bool bt_marks_missing_input(const berth_data_options *options, const char *text);

/* Whether it is one of the options' own marks. */
bool bt_is_own_mark(const berth_data_options *options, const char *text);

/* 1 for True and 0 for False, in any case; or else -1. */
int bt_truth_of(const char *text);

/* What follows the number in a text such as "36.7 mm", or NULL. */
const char *bt_unit_of(const char *text);

/* Whether it is what identifiers are called, such as "id" or "PassengerId". */
bool bt_is_name_of_id(const char *name);

/* A number as the name of a category or a class, which is the same for 3 and 3.0. */
short_text bt_name_of_number(float value);

/* A date, as days since 1970 with its time as a fraction, in each order of day and month. It is NaN
 * in an order that gives no such date. */
typedef struct {
    double day_first;
    double month_first;
    bool may_begin_with_year; /* As 20-03-15 may. */
    int short_year;           /* The year, if it has two digits; or else 0. */
} date_reading;

/* dates.c */
date_reading bt_read_date(const char *text);

#endif
