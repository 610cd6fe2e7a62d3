/* Reads a date as spreadsheets and databases write one: three fields, and perhaps a time. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "io/csv/words.h"

/* A number, or the English name of a month, which has no digits. */
typedef struct {
    int value;
    size_t digits;
} date_field;

static const char digits[] = "0123456789";

static bool take_number(const char **text, size_t most, date_field *field) {
    field->digits = strspn(*text, digits);
    field->value = field->digits <= most ? (int)strtol(*text, NULL, 10) : 0;
    *text += field->digits;
    return field->digits >= 1 && field->digits <= most;
}

static bool take_field(const char **text, date_field *field) {
    static const char *const months[] = {"january",   "february", "march",    "april",
                                         "may",       "june",     "july",     "august",
                                         "september", "october",  "november", "december"};
    size_t length = 0;
    while ((unsigned)(((*text)[length] | ' ') - 'a') < 26) {
        length++;
    }
    for (int month = 0; length >= 3 && month < (int)COUNT_OF(months); month++) {
        size_t same = 0;
        while (same < length && ((*text)[same] | ' ') == months[month][same]) {
            same++;
        }
        if (same == length) {
            *field = (date_field){month + 1};
            *text += length;
            return true;
        }
    }
    return take_number(text, 4, field);
}

/* The minutes by which a zone such as "Z", " UTC" or "+02:00" is ahead, or NaN. */
static double read_zone(const char *text) {
    if (*text == '\0' || strcmp(text, "Z") == 0 || strcmp(text, "UTC") == 0) {
        return 0;
    }
    int sign = *text == '-' ? -1 : 1;
    date_field hours;
    date_field minutes = {0};
    if (strchr("+-", *text++) == NULL || !take_number(&text, 4, &hours)) {
        return NAN;
    }
    if (*text == ':' && (text++, !take_number(&text, 2, &minutes))) {
        return NAN;
    }
    int total = hours.digits > 2 ? hours.value / 100 * 60 + hours.value % 100
                                 : hours.value * 60 + minutes.value;
    return *text == '\0' ? (double)(sign * total) : (double)NAN;
}

/* A time, as a fraction of a day; or NaN. */
static double read_clock(const char *text) {
    date_field parts[3] = {{0}};
    size_t count = 0;
    while (count < 3 && (count == 0 || *text == ':')) {
        text += count > 0;
        if (!take_number(&text, 2, &parts[count++])) {
            return NAN;
        }
    }
    text += *text == '.' ? 1 + strspn(text + 1, digits) : 0;
    text += *text == ' ';
    bool is_afternoon = bt_same_in_any_case(text, "pm");
    if (is_afternoon || bt_same_in_any_case(text, "am")) {
        parts[0].value = parts[0].value % 12 + 12 * is_afternoon;
        text += 2;
    }
    bool valid = count > 1 && parts[0].value <= 24 && parts[1].value < 60 && parts[2].value <= 60;
    double minutes = parts[0].value * 60 + parts[1].value + parts[2].value / 60.0 - read_zone(text);
    return valid ? minutes / (24 * 60) : (double)NAN;
}

/* What follows the date. */
static double read_time(const char *text) {
    size_t gap = strspn(text, ", T");
    return *text == '\0' ? 0 : (gap > 0 ? read_clock(text + gap) : (double)NAN);
}

static int leap_days_before(int year) {
    return (year - 1) / 4 - (year - 1) / 100 + (year - 1) / 400;
}

/* As in POSIX, a year of two digits is from 1969 to 2068. */
static double count_days(date_field year, date_field month, date_field day) {
    static const int starts[] = {0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365};
    int full = year.digits == 4 ? year.value : year.value + (year.value < 69 ? 2000 : 1900);
    int leap = leap_days_before(full + 1) - leap_days_before(full);
    if ((year.digits != 2 && year.digits != 4) || month.digits > 2 || month.value < 1 ||
        month.value > 12 || day.digits == 0 || day.digits > 2 || day.value < 1 ||
        day.value > starts[month.value] - starts[month.value - 1] + (month.value == 2 ? leap : 0)) {
        return NAN;
    }
    return 365 * (full - 1970) + leap_days_before(full) - leap_days_before(1970) +
           starts[month.value - 1] + (month.value > 2 ? leap : 0) + day.value - 1;
}

date_reading bt_read_date(const char *text) {
    if (strspn(text, digits) <= 2 && text[strspn(text, digits)] == ':') {
        double time = read_clock(text);
        return (date_reading){time, time};
    }
    bool has_dashes = strchr(text, '-') != NULL && strchr(text, '-') == text + 2;
    date_field fields[3] = {[2] = {1, 1}};
    size_t count = 0;
    bool valid = true;
    bool has_spaces = false;
    for (; valid && count < 3 && *text != '\0'; count++) {
        size_t gap = strspn(text, "-/., ");
        has_spaces |= strcspn(text, ", ") < gap;
        text += gap;
        valid = (gap > 0) == (count > 0) && gap <= 2 && take_field(&text, &fields[count]);
    }
    bool names_month = fields[0].digits == 0 || fields[1].digits == 0;
    bool is_year_first = fields[0].digits == 4;
    valid &= count == 3 || (count == 2 && is_year_first && fields[1].digits == 2);
    double time = valid && (names_month || !has_spaces) ? read_time(text) : (double)NAN;
    date_reading found = {count_days(fields[2], fields[1], fields[0]) + time,
                          count_days(fields[2], fields[0], fields[1]) + time};
    if (is_year_first || names_month) {
        found.day_first = found.month_first =
            is_year_first ? count_days(fields[0], fields[1], fields[2]) + time
                          : fmax(found.day_first, found.month_first);
    }
    bool is_short = fields[2].digits == 2 && !is_year_first;
    found.may_begin_with_year = is_short && has_dashes && !names_month &&
                                !isnan(count_days(fields[0], fields[1], fields[2]));
    found.short_year = is_short ? fields[2].value : 0;
    return found;
}
