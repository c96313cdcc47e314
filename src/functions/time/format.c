/* Dates and timestamps as text, by a pattern. Names are in English, as in Spark. */
#include <stdlib.h>

#include "functions/time/kernels.h"

const char *const volley_month_names[12] = {"January",   "February", "March",    "April",
                                            "May",       "June",     "July",     "August",
                                            "September", "October",  "November", "December"};
static const char *const day_names[7] = {"Sunday",   "Monday", "Tuesday", "Wednesday",
                                         "Thursday", "Friday", "Saturday"};
static const char *const quarter_names[2][4] = {{"Q1", "Q2", "Q3", "Q4"},
                                                {"1st quarter", "2nd quarter", "3rd quarter", "4th quarter"}};

typedef struct {
    int64_t days;
    volley_date date;
    int hour, minute, second, micros, offset;
} moment;

static void put_number(volley_call *call, int64_t value, int least)
{
    char digits[20];
    int count = 0;
    for (; value > 0 || count < least; value /= 10) digits[count++] = (char)('0' + value % 10);
    while (count > 0) volley_put_byte(call, digits[--count]);
}

static void put_name(volley_call *call, const char *name, bool whole)
{
    volley_put(call, name, whole ? (int64_t)strlen(name) : 3);
}

static void put_year(volley_call *call, int year, int least)
{
    static const int limits[] = {10000, 100000, 1000000};
    if (year < 0) volley_put_byte(call, '-');
    if (least >= 4 && year >= limits[least - 4]) volley_put_byte(call, '+');
    put_number(call, abs(year), least);
}

static void put_fraction(volley_call *call, int micros, int digits)
{
    for (int unit = 100000; digits > 0; digits--, unit /= 10)
        volley_put_byte(call, (char)('0' + (unit ? micros / unit % 10 : 0)));
}

static void put_short_fraction(volley_call *call, int micros)
{
    if (micros == 0) return;
    int digits = 6;
    for (int rest = micros; rest % 10 == 0; rest /= 10) digits--;
    volley_put_byte(call, '.');
    put_fraction(call, micros, digits);
}

static void put_offset(volley_call *call, volley_pattern_step step, int offset)
{
    int size = abs(offset), seconds = step.least >= 4 ? size % 60 : 0;
    bool zero = size < 60 && seconds == 0, colons = step.least == 3 || step.least == 5;
    if (zero && step.letter == 'X') {
        volley_put_byte(call, 'Z');
        return;
    }
    volley_put_byte(call, offset < 0 && !zero ? '-' : '+');
    put_number(call, size / 3600, 2);
    if (step.least == 1 && size / 60 % 60 == 0) return;
    if (colons) volley_put_byte(call, ':');
    put_number(call, size / 60 % 60, 2);
    if (seconds == 0) return;
    if (colons) volley_put_byte(call, ':');
    put_number(call, seconds, 2);
}

static int64_t number_of(uint8_t letter, const moment *at)
{
    switch (letter) {
    case 'r': return abs(at->date.year) % 100;
    case 'Q': return (at->date.month + 2) / 3;
    case 'M': return at->date.month;
    case 'd': return at->date.day;
    case 'D': return at->days - volley_days_of_date((volley_date){at->date.year, 1, 1}) + 1;
    case 'H': return at->hour;
    case 'k': return (at->hour + 23) % 24 + 1;
    case 'K': return at->hour % 12;
    case 'h': return (at->hour + 11) % 12 + 1;
    case 'm': return at->minute;
    default: return at->second;
    }
}

static void put_step(volley_call *call, volley_pattern_step step, const moment *at)
{
    switch (step.letter) {
    case '\'': volley_put_byte(call, (char)step.least); break;
    case 'y': put_year(call, at->date.year, step.least); break;
    case 'b': put_name(call, volley_month_names[at->date.month - 1], step.least == 4); break;
    case 'E': put_name(call, day_names[volley_weekday(at->days)], step.least == 4); break;
    case 'q': put_name(call, quarter_names[step.least == 4][(at->date.month - 1) / 3], true); break;
    case 'a': put_name(call, at->hour < 12 ? "AM" : "PM", true); break;
    case 'S': put_fraction(call, at->micros, step.most); break;
    case 'f': put_short_fraction(call, at->micros); break;
    case 'X':
    case 'x': put_offset(call, step, at->offset); break;
    default: put_number(call, number_of(step.letter, at), step.least);
    }
}

void volley_put_time(volley_call *call, int64_t value, bool is_date, volley_clock clock, volley_text pattern)
{
    moment at = {.days = value};
    if (!is_date) {
        at.offset = volley_clock_offset(clock, value);
        int64_t seconds = volley_floor_divide(value, VOLLEY_SECOND) + at.offset;
        int of_day = (int)volley_floor_modulo(seconds, VOLLEY_DAY_SECONDS);
        at.days = volley_floor_divide(seconds, VOLLEY_DAY_SECONDS);
        at.hour = of_day / 3600;
        at.minute = of_day / 60 % 60;
        at.second = of_day % 60;
        at.micros = (int)volley_floor_modulo(value, VOLLEY_SECOND);
    }
    at.date = volley_date_of_days((int32_t)at.days);

    const volley_pattern_step *steps = (const volley_pattern_step *)pattern.data;
    for (size_t i = 0; i < (size_t)pattern.size / sizeof *steps; i++) put_step(call, steps[i], &at);
}

volley_status volley_format_time(volley_call *call)
{
    volley_clock clock = {0};
    volley_status status = call->n_args > 2 ? volley_arg_clock(call, 2, &clock) : VOLLEY_OK;
    if (status) return status;
    bool is_date = call->args[0].type.kind == VOLLEY_TYPE_DATE;
    volley_put_time(call, volley_arg_int(call, 0), is_date, clock, volley_arg_text(call, 1));
    return VOLLEY_OK;
}
