#include "arrow/cast_time.h"

/* Years here begin in March, which puts the leap day last. */
enum { DAYS_BEFORE_1970 = 719468, DAYS_IN_400_YEARS = 146097 };

static int64_t days_before_year(int64_t year)
{
    return 365 * year + volley_floor_divide(year, 4) - volley_floor_divide(year, 100) +
           volley_floor_divide(year, 400);
}

/* From March on, each five months have 153 days. */
static int days_before_month(int month)
{
    return (153 * month + 2) / 5;
}

int64_t volley_days_of_date(volley_date date)
{
    return days_before_year(date.year - (date.month < 3)) + days_before_month((date.month + 9) % 12) +
           date.day - 1 - DAYS_BEFORE_1970;
}

volley_date volley_date_of_days(int32_t days)
{
    int64_t day = (int64_t)days + DAYS_BEFORE_1970;
    int64_t year = volley_floor_divide(day * 400, DAYS_IN_400_YEARS); /* right, or one short */
    year += days_before_year(year + 1) <= day;
    int of_year = (int)(day - days_before_year(year));
    int month = (5 * of_year + 2) / 153;
    return (volley_date){(int)year + (month >= 10), (month + 2) % 12 + 1,
                         of_year - days_before_month(month) + 1};
}

static int64_t offset_at(volley_zone *zone, int64_t second)
{
    int64_t day = volley_floor_divide(second, 86400);
    __auto_type seen = &zone->days[(uint64_t)day % VOLLEY_ZONE_DAYS];
    if (!seen->known || seen->day != day) {
        seen->first = zone->offset_at(zone->state, day * 86400);
        seen->last = zone->offset_at(zone->state, day * 86400 + 86399);
        seen->day = (int32_t)day;
        seen->known = true;
    }
    return seen->first == seen->last ? seen->first : zone->offset_at(zone->state, second);
}

/* Stops at the ends of the range, hundreds of thousands of years away. */
static int64_t shifted(int64_t time, int64_t seconds)
{
    int64_t sum;
    return __builtin_add_overflow(time, seconds * VOLLEY_SECOND, &sum) ? time : sum;
}

int64_t volley_zone_wall(volley_zone *zone, int64_t instant)
{
    if (!zone->offset_at) return instant;
    return shifted(instant, offset_at(zone, volley_floor_divide(instant, VOLLEY_SECOND)));
}

int64_t volley_zone_instant(volley_zone *zone, int64_t wall, bool later)
{
    if (!zone->offset_at) return wall;
    int64_t second = volley_floor_divide(wall, VOLLEY_SECOND);
    int64_t before = offset_at(zone, second - 86400), after = offset_at(zone, second + 86400);
    bool changed = before != after && offset_at(zone, second - after) == after &&
                   (later || offset_at(zone, second - before) != before);
    return shifted(wall, changed ? -after : -before);
}
