#include "arrow/cast_time.h"

/* Years here begin in March, which puts the leap day last. They count from so many cycles of 400 years ago
 * that none is negative, since unsigned division is much the quicker. */
enum { DAYS_BEFORE_1970 = 719468, DAYS_IN_400_YEARS = 146097, DAYS_IN_4_YEARS = 1461 };
static const int64_t CYCLES_AGO = 6000000;

/* From March on, each five months have 153 days. */
static int days_before_month(int month)
{
    return (153 * month + 2) / 5;
}

int64_t volley_days_of_date(volley_date date)
{
    uint64_t year = (uint64_t)(400 * CYCLES_AGO + date.year - (date.month < 3));
    int64_t before =
        (int64_t)(365 * year + year / 4 - year / 100 + year / 400) - DAYS_IN_400_YEARS * CYCLES_AGO;
    return before + days_before_month((date.month + 9) % 12) + date.day - 1 - DAYS_BEFORE_1970;
}

volley_date volley_date_of_days(int32_t days)
{
    /* In quarters of a day, a century and a year each have one length. */
    uint64_t quarters = 4 * (uint64_t)(DAYS_IN_400_YEARS * CYCLES_AGO + DAYS_BEFORE_1970 + days) + 3;
    uint32_t of_century = (uint32_t)(quarters % DAYS_IN_400_YEARS) | 3;
    int64_t year =
        (int64_t)(quarters / DAYS_IN_400_YEARS * 100 + of_century / DAYS_IN_4_YEARS) - 400 * CYCLES_AGO;
    int of_year = (int)(of_century % DAYS_IN_4_YEARS / 4);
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
