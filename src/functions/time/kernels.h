/* What the kernels for dates and times share. A zone is two arguments: its name, and the database's folder.
 */
#ifndef VOLLEY_FUNCTIONS_TIME_KERNELS_H
#define VOLLEY_FUNCTIONS_TIME_KERNELS_H

#include "functions/kernel.h"
#include "functions/time/calendar.h"
#include "functions/time/clock.h"

static inline volley_scanner volley_arg_scanner(const volley_call *call, int index)
{
    volley_text text = volley_arg_text(call, index);
    return (volley_scanner){text.data, text.data + text.size};
}

/* The clock of a name, in the folder that argument `folder` gives. The last one found is kept. */
bool volley_call_clock(volley_call *call, volley_scanner name, int folder, volley_clock *out);
volley_status volley_arg_clock(volley_call *call, int index, volley_clock *out);

/* A pattern is a run of these, which functions/datetime_patterns.py makes. The letters are Spark's, and:
 * ' the byte `least`;  r a year of two digits;  b a month's name;  q a quarter's name;  f a fraction, if any.
 */
typedef struct {
    uint8_t letter;
    uint8_t least, most; /* digits; for a name or an offset, `least` is how often the letter was written */
    uint8_t reserved;    /* digits to leave for the fields that follow with nothing between */
} volley_pattern_step;

extern const char *const volley_month_names[12];

/* Text in the forms that CAST takes. Without a zone of its own, an instant is in that of argument `zone`. */
bool volley_read_date(volley_scanner text, int64_t *out);
bool volley_read_instant(volley_call *call, volley_scanner text, int zone, int64_t *out);
bool volley_read_wall_time(volley_scanner text, volley_scanner *zone, int64_t *out);

/* An instant, or the wall time if there is no `clock`. */
bool volley_read_by_pattern(volley_scanner text, volley_text pattern, const volley_clock *clock,
                            int64_t *out);

/* Adds a date, or a timestamp as `clock` shows it, to the result. */
void volley_put_time(volley_call *call, int64_t value, bool is_date, volley_clock clock, volley_text pattern);

volley_status volley_cast_to_date(volley_call *call);      /* text */
volley_status volley_cast_to_timestamp(volley_call *call); /* text, zone */
volley_status volley_cast_to_wall_time(volley_call *call); /* text, folder */
volley_status volley_format_time(volley_call *call);       /* date or timestamp, pattern, [zone] */
volley_status volley_parse_time(volley_call *call);        /* text, pattern, [zone] */

#endif
