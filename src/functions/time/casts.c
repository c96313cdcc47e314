/* Text to dates and timestamps, in the forms that CAST takes. */
#include <time.h>

#include "functions/time/kernels.h"

static volley_status malformed(volley_call *call, const char *type)
{
    volley_text text = volley_arg_text(call, 0);
    return volley_fail(
        call->err, VOLLEY_BAD_DATA,
        "[CAST_INVALID_INPUT] The value '%.*s' of the type \"STRING\" cannot be cast to \"%s\" "
        "because it is malformed. Use try_cast to get NULL instead.",
        volley_shown_size(text), text.data, type);
}

/* yyyy, yyyy-m or yyyy-m-d. It stops at the end, or after the space or T that may follow a whole date. */
static bool read_date(volley_scanner *text, int most_year_digits, int64_t *days, bool *more)
{
    int64_t sign = volley_scan_sign(text) < 0 ? -1 : 1, year, month = 1, day = 1;
    *more = false;
    if (!volley_scan_number(text, 4, most_year_digits, &year)) return false;
    if (volley_scan_char(text, '-')) {
        if (!volley_scan_number(text, 1, 2, &month)) return false;
        if (volley_scan_char(text, '-')) {
            if (!volley_scan_number(text, 1, 2, &day)) return false;
            *more = volley_scan_char(text, ' ') || volley_scan_char(text, 'T');
        }
    }
    return (*more || text->at == text->end) && volley_checked_days(sign * year, month, day, days);
}

bool volley_read_date(volley_scanner text, int64_t *out)
{
    bool more;
    volley_scan_trim(&text);
    return read_date(&text, 7, out, &more);
}

typedef struct {
    bool has_date;
    int64_t days, hour, minute, micros;
    volley_scanner zone; /* empty if there is none */
} timestamp_text;

/* h, h:m, or h:m:s with perhaps a fraction and a zone. */
static bool read_time(volley_scanner text, timestamp_text *out)
{
    int64_t second;
    if (!volley_scan_number(&text, 1, 2, &out->hour)) return false;
    if (!volley_scan_char(&text, ':')) return text.at == text.end;
    if (!volley_scan_number(&text, 1, 2, &out->minute)) return false;
    if (!volley_scan_char(&text, ':')) return text.at == text.end;
    if (!volley_scan_number(&text, 1, 2, &second)) return false;
    out->micros = second * VOLLEY_SECOND;
    if (volley_scan_char(&text, '.'))
        out->micros += volley_scan_fraction(&text, volley_scan_count_digits(&text));
    volley_scan_trim(&text);
    out->zone = text;
    return true;
}

static bool read_timestamp(volley_scanner text, timestamp_text *out)
{
    *out = (timestamp_text){0};
    bool marked_as_time = volley_scan_char(&text, 'T');
    if (marked_as_time) return read_time(text, out);
    volley_scan_trim(&text);
    size_t digits = volley_scan_count_digits(&text);
    if (digits < volley_scan_left(&text) && text.at[digits] == ':') return read_time(text, out);
    bool more;
    out->has_date = true;
    return read_date(&text, 6, &out->days, &more) && (!more || read_time(text, out));
}

bool volley_read_instant(volley_call *call, volley_scanner text, int zone, int64_t *out)
{
    timestamp_text parts;
    volley_clock clock;
    int64_t wall;
    if (!read_timestamp(text, &parts)) return false;
    volley_scanner name = parts.zone.at == parts.zone.end ? volley_arg_scanner(call, zone) : parts.zone;
    if (!volley_call_clock(call, name, zone + 1, &clock)) return false;
    if (!parts.has_date) {
        int64_t now = time(NULL);
        parts.days =
            volley_floor_divide(now + volley_clock_offset(clock, now * VOLLEY_SECOND), VOLLEY_DAY_SECONDS);
    }
    return volley_checked_wall(parts.days, parts.hour, parts.minute, parts.micros, &wall) &&
           volley_clock_instant(clock, wall, NULL, out);
}

bool volley_read_wall_time(volley_scanner text, volley_scanner *zone, int64_t *out)
{
    timestamp_text parts;
    if (!read_timestamp(text, &parts) || !parts.has_date) return false;
    *zone = parts.zone;
    return volley_checked_wall(parts.days, parts.hour, parts.minute, parts.micros, out);
}

volley_status volley_cast_to_date(volley_call *call)
{
    int64_t days;
    return volley_read_date(volley_arg_scanner(call, 0), &days) ? volley_give_int(call, days)
                                                                : malformed(call, "DATE");
}

volley_status volley_cast_to_timestamp(volley_call *call)
{
    int64_t instant;
    bool valid = volley_read_instant(call, volley_arg_scanner(call, 0), 1, &instant);
    return valid ? volley_give_int(call, instant) : malformed(call, "TIMESTAMP");
}

volley_status volley_cast_to_wall_time(volley_call *call)
{
    volley_scanner zone;
    volley_clock ignored;
    int64_t wall;
    bool valid = volley_read_wall_time(volley_arg_scanner(call, 0), &zone, &wall) &&
                 (zone.at == zone.end || volley_call_clock(call, zone, 1, &ignored));
    return valid ? volley_give_int(call, wall) : malformed(call, "TIMESTAMP_NTZ");
}
