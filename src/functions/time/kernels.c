#include "functions/time/kernels.h"

#include <inttypes.h>
#include <stdlib.h>

typedef struct {
    volley_clock clock;
    size_t size;
    char name[64];
} last_clock;

bool volley_call_clock(volley_call *call, volley_scanner name, int folder, volley_clock *out)
{
    size_t size = volley_scan_left(&name);
    if (!call->state) call->state = calloc(1, sizeof(last_clock));
    last_clock *last = call->state;
    call->out_of_memory |= !last;
    if (!last || size == 0 || size > sizeof last->name) return false;
    if (size != last->size || memcmp(name.at, last->name, size) != 0) {
        if (!volley_clock_find(volley_arg_scanner(call, folder), name, out)) return false;
        last->clock = *out;
        last->size = size;
        memcpy(last->name, name.at, size);
    }
    *out = last->clock;
    return true;
}

volley_status volley_arg_clock(volley_call *call, int index, volley_clock *out)
{
    if (volley_call_clock(call, volley_arg_scanner(call, index), index + 1, out)) return VOLLEY_OK;
    volley_text name = volley_arg_text(call, index);
    return volley_fail(call->err, VOLLEY_BAD_DATA, "[INVALID_TIMEZONE] The time zone '%.*s' is unknown.",
                       volley_shown_size(name), name.data);
}

static volley_status overflow(volley_call *call)
{
    return volley_fail(call->err, VOLLEY_BAD_DATA, "[DATETIME_OVERFLOW] A timestamp is out of range.");
}

/* instant, zone */
static volley_status wall_time(volley_call *call)
{
    volley_clock clock;
    int64_t wall;
    volley_status status = volley_arg_clock(call, 1, &clock);
    if (status) return status;
    return volley_clock_wall(clock, volley_arg_int(call, 0), &wall) ? volley_give_int(call, wall)
                                                                    : overflow(call);
}

/* wall time, zone, [an instant whose offset to keep if the wall time occurs twice] */
static volley_status instant(volley_call *call)
{
    volley_clock clock;
    volley_status status = volley_arg_clock(call, 1, &clock);
    if (status) return status;
    bool keeps_offset = call->n_args > 3;
    int64_t near = keeps_offset ? volley_arg_int(call, 3) : 0, result;
    if (!volley_clock_instant(clock, volley_arg_int(call, 0), keeps_offset ? &near : NULL, &result))
        return overflow(call);
    return volley_give_int(call, result);
}

static volley_status days_from_fields(volley_call *call, int64_t *out)
{
    int64_t year = volley_arg_int(call, 0), month = volley_arg_int(call, 1), day = volley_arg_int(call, 2);
    if (volley_checked_days(year, month, day, out)) return VOLLEY_OK;
    return volley_fail(call->err, VOLLEY_BAD_DATA,
                       "[DATETIME_FIELD_OUT_OF_BOUNDS.WITH_SUGGESTION] There is no day %" PRId64
                       " in month %" PRId64 " of the year %" PRId64 ".",
                       day, month, year);
}

/* year, month, day */
static volley_status make_date(volley_call *call)
{
    int64_t days;
    volley_status status = days_from_fields(call, &days);
    return status ? status : volley_give_int(call, days);
}

/* year, month, day, hour, minute, seconds as a decimal of six places */
static volley_status make_wall_time(volley_call *call)
{
    int64_t days, wall, hour = volley_arg_int(call, 3), minute = volley_arg_int(call, 4);
    int64_t micros = (int64_t)volley_arg_unscaled(call, 5);
    volley_status status = days_from_fields(call, &days);
    if (status) return status;
    if (micros > 60 * VOLLEY_SECOND && micros < 61 * VOLLEY_SECOND)
        return volley_fail(call->err, VOLLEY_BAD_DATA,
                           "[INVALID_FRACTION_OF_SECOND] The seconds of a time must be from 0 to 60.");
    int64_t leap = micros == 60 * VOLLEY_SECOND ? micros : 0;
    if (!volley_checked_wall(days, hour, minute, micros - leap, &wall) ||
        __builtin_add_overflow(wall, leap, &wall))
        return volley_fail(call->err, VOLLEY_BAD_DATA,
                           "[DATETIME_FIELD_OUT_OF_BOUNDS.WITH_SUGGESTION] The time %" PRId64 ":%02" PRId64
                           ":%02" PRId64 " is out of range.",
                           hour, minute, micros / VOLLEY_SECOND);
    return volley_give_int(call, wall);
}

const volley_kernel volley_time_kernels[] = {
    {"wall_time", wall_time, false},
    {"instant", instant, false},
    {"make_date", make_date, false},
    {"make_wall_time", make_wall_time, false},
    {"cast_to_date", volley_cast_to_date, false},
    {"cast_to_timestamp", volley_cast_to_timestamp, false},
    {"cast_to_wall_time", volley_cast_to_wall_time, false},
    {"format_time", volley_format_time, false},
    {"parse_time", volley_parse_time, false},
    {0},
};
