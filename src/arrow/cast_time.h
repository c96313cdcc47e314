/* Casts between instants, wall clocks and calendar dates. Times are microseconds from 1970. */
#ifndef VOLLEY_ARROW_CAST_TIME_H
#define VOLLEY_ARROW_CAST_TIME_H

#include <stdbool.h>
#include <stdint.h>

#define VOLLEY_SECOND INT64_C(1000000)
#define VOLLEY_DAY INT64_C(86400000000)

static inline int64_t volley_floor_divide(int64_t value, int64_t unit)
{
    return value / unit - (value % unit < 0);
}

/* On the Gregorian calendar, however long ago. */
typedef struct {
    int year, month, day;
} volley_date;

volley_date volley_date_of_days(int32_t days);
int64_t volley_days_of_date(volley_date date);

enum { VOLLEY_ZONE_DAYS = 4096 };

/* A time zone. All zeroes means UTC. It takes for granted that clocks change at most once in two days. */
typedef struct {
    int32_t (*offset_at)(void *state, int64_t second); /* seconds east of UTC at an instant */
    void *state;
    struct {
        int32_t day, first, last; /* the offsets as the day begins and ends */
        bool known;
    } days[VOLLEY_ZONE_DAYS];
} volley_zone;

/* `later` tells apart the two instants that a wall clock shows alike when it goes back. A time that the clock
 * skips is read with the offset from before the change. */
int64_t volley_zone_wall(volley_zone *zone, int64_t instant);
int64_t volley_zone_instant(volley_zone *zone, int64_t wall, bool later);

#endif
