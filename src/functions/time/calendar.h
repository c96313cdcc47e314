/* Weeks and months of the Gregorian calendar. Days count from 1970-01-01. */
#ifndef VOLLEY_FUNCTIONS_TIME_CALENDAR_H
#define VOLLEY_FUNCTIONS_TIME_CALENDAR_H

#include "arrow/cast_time.h"

#define VOLLEY_DAY_SECONDS INT64_C(86400)

static inline int64_t volley_floor_modulo(int64_t value, int64_t unit)
{
    return value % unit + (value % unit < 0 ? unit : 0);
}

/* Sunday is 0. */
static inline int volley_weekday(int64_t days)
{
    return (int)volley_floor_modulo(days + 4, 7);
}

static inline int volley_month_length(int64_t year, int64_t month)
{
    static const int lengths[] = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
    bool leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
    return lengths[month - 1] + (month == 2 && leap);
}

/* False for a date that does not exist, or whose number does not fit in 32 bits. */
static inline bool volley_checked_days(int64_t year, int64_t month, int64_t day, int64_t *out)
{
    if (year < -6000000 || year > 6000000 || month < 1 || month > 12) return false;
    if (day < 1 || day > volley_month_length(year, month)) return false;
    *out = volley_days_of_date((volley_date){(int)year, (int)month, (int)day});
    return *out > -INT32_MAX && *out < INT32_MAX;
}

/* False for a time of day that does not exist, or a result that does not fit in 64 bits. */
static inline bool volley_checked_wall(int64_t days, int64_t hour, int64_t minute, int64_t micros,
                                       int64_t *out)
{
    if (hour < 0 || hour > 23 || minute < 0 || minute > 59) return false;
    if (micros < 0 || micros >= 60 * VOLLEY_SECOND) return false;
    return !__builtin_mul_overflow(days, VOLLEY_DAY, out) &&
           !__builtin_add_overflow(*out, (hour * 60 + minute) * 60 * VOLLEY_SECOND + micros, out);
}

#endif
