/* Text to timestamps by a pattern, as strictly as Java's DateTimeFormatter reads it. */
#include <stdlib.h>

#include "functions/time/kernels.h"

typedef enum {
    YEAR,
    MONTH,
    DAY,
    DAY_OF_YEAR,
    HOUR,
    HOUR_OF_HALF,
    AFTERNOON,
    MINUTE,
    SECOND,
    MICROS,
    OFFSET,
    N_FIELDS
} field;

typedef struct {
    volley_scanner text;
    unsigned seen; /* a bit for each field */
    int64_t values[N_FIELDS];
} reading;

static bool has(const reading *read, field which)
{
    return read->seen >> which & 1;
}

/* A field that is given twice must agree with itself. */
static bool set(reading *read, field which, int64_t value)
{
    if (has(read, which) && read->values[which] != value) return false;
    read->seen |= 1U << which;
    read->values[which] = value;
    return true;
}

static char folded(char letter)
{
    return (char)(letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter);
}

static bool read_letters(volley_scanner *text, const char *word, size_t size)
{
    if (volley_scan_left(text) < size) return false;
    for (size_t i = 0; i < size; i++)
        if (folded(text->at[i]) != folded(word[i])) return false;
    text->at += size;
    return true;
}

static bool read_digits(volley_scanner *text, volley_pattern_step step, int64_t *out)
{
    int64_t most = step.most;
    if (step.reserved) {
        int64_t spare = (int64_t)volley_scan_count_digits(text) - step.reserved;
        most = spare < step.least ? step.least : spare < most ? spare : most;
    }
    return volley_scan_number(text, step.least, (int)most, out);
}

/* With four letters or more, a year has a plus sign exactly when it has more digits than that. */
static bool read_year(reading *read, volley_pattern_step step)
{
    int sign = volley_scan_sign(&read->text);
    const char *start = read->text.at;
    int64_t year;
    if (!read_digits(&read->text, step, &year)) return false;
    if (sign < 0) return year != 0 && set(read, YEAR, -year);
    bool needs_plus = step.least >= 4 && read->text.at - start > step.least;
    return (sign > 0) == needs_plus && set(read, YEAR, year);
}

static bool read_month_name(reading *read, bool whole)
{
    for (int month = 1; month <= 12; month++) {
        const char *name = volley_month_names[month - 1];
        if (read_letters(&read->text, name, whole ? strlen(name) : 3)) return set(read, MONTH, month);
    }
    return false;
}

static bool read_fraction(reading *read, size_t most)
{
    size_t digits = volley_scan_count_digits(&read->text);
    return digits > 0 && set(read, MICROS, volley_scan_fraction(&read->text, digits < most ? digits : most));
}

static bool read_sixtieths(volley_scanner *text, bool colon, int64_t *out)
{
    volley_scanner rest = *text;
    int64_t value;
    if ((colon && !volley_scan_char(&rest, ':')) || !volley_scan_number(&rest, 2, 2, &value) || value > 59)
        return false;
    *text = rest;
    *out = value;
    return true;
}

static bool read_offset(reading *read, volley_pattern_step step)
{
    if (step.letter == 'X' && read_letters(&read->text, "Z", 1)) return set(read, OFFSET, 0);
    bool colons = step.least == 3 || step.least == 5;
    int64_t sign = volley_scan_sign(&read->text), hours, minutes = 0, seconds = 0;
    if (!sign || !volley_scan_number(&read->text, 2, 2, &hours)) return false;
    if (!read_sixtieths(&read->text, colons, &minutes) && step.least > 1) return false;
    if (step.least >= 4) read_sixtieths(&read->text, colons, &seconds);
    return set(read, OFFSET, sign * (hours * 3600 + minutes * 60 + seconds));
}

/* Hours that count from 1 end on the hour that others call 0. Any other value is kept out of range. */
static int64_t from_zero(int64_t hour, int64_t last)
{
    return hour == last ? 0 : hour == 0 ? -1 : hour;
}

static bool read_number(reading *read, volley_pattern_step step)
{
    int64_t value;
    if (!read_digits(&read->text, step, &value)) return false;
    switch (step.letter) {
    case 'r': return set(read, YEAR, 2000 + value);
    case 'M': return set(read, MONTH, value);
    case 'd': return set(read, DAY, value);
    case 'D': return set(read, DAY_OF_YEAR, value);
    case 'H': return set(read, HOUR, value);
    case 'k': return set(read, HOUR, from_zero(value, 24));
    case 'K': return set(read, HOUR_OF_HALF, value);
    case 'h': return set(read, HOUR_OF_HALF, from_zero(value, 12));
    case 'm': return set(read, MINUTE, value);
    default: return set(read, SECOND, value);
    }
}

static bool read_step(reading *read, volley_pattern_step step)
{
    switch (step.letter) {
    case '\'': return read_letters(&read->text, (const char *)&step.least, 1);
    case 'y': return read_year(read, step);
    case 'b': return read_month_name(read, step.least == 4);
    case 'S': return read_fraction(read, step.most);
    case 'X':
    case 'x': return read_offset(read, step);
    case 'a':
        if (read_letters(&read->text, "AM", 2)) return set(read, AFTERNOON, 0);
        return read_letters(&read->text, "PM", 2) && set(read, AFTERNOON, 1);
    default: return read_number(read, step);
    }
}

/* Takes steps up to the end, or through the ']' that closes this section. A section that fails reads nothing.
 */
static bool read_section(reading *read, const volley_pattern_step **next, const volley_pattern_step *end)
{
    bool matched = true;
    while (*next < end) {
        volley_pattern_step step = *(*next)++;
        if (step.letter == ']') break;
        if (step.letter == '[') {
            reading attempt = *read;
            if (read_section(&attempt, next, end)) *read = attempt;
        } else {
            matched = matched && read_step(read, step);
        }
    }
    return matched;
}

static bool resolve_date(reading *read, int64_t *days)
{
    const int64_t *values = read->values;
    if (!has(read, DAY_OF_YEAR)) return volley_checked_days(values[YEAR], values[MONTH], values[DAY], days);
    if (values[DAY_OF_YEAR] > 366 || !volley_checked_days(values[YEAR], 1, 1, days)) return false;
    *days += values[DAY_OF_YEAR] - 1;
    volley_date date = volley_date_of_days((int32_t)*days);
    return date.year == values[YEAR] && set(read, MONTH, date.month) && set(read, DAY, date.day);
}

static bool resolve_hour(reading *read)
{
    int64_t of_half = read->values[HOUR_OF_HALF], hour = of_half + 12 * read->values[AFTERNOON];
    if (of_half < 0 || of_half > 11) return false;
    if (!has(read, HOUR)) return set(read, HOUR, hour);
    return set(read, HOUR_OF_HALF, read->values[HOUR] % 12) && set(read, AFTERNOON, read->values[HOUR] / 12);
}

static bool read_wall_time(reading *read, volley_text pattern, int64_t *out)
{
    const volley_pattern_step *next = (const volley_pattern_step *)pattern.data;
    const int64_t *values = read->values;
    int64_t days = 0;
    return read_section(read, &next, (const volley_pattern_step *)(pattern.data + pattern.size)) &&
           read->text.at == read->text.end && resolve_date(read, &days) && resolve_hour(read) &&
           values[SECOND] < 60 && llabs(values[OFFSET]) <= VOLLEY_LARGEST_OFFSET &&
           volley_checked_wall(days, values[HOUR], values[MINUTE],
                               values[SECOND] * VOLLEY_SECOND + values[MICROS], out);
}

bool volley_read_by_pattern(volley_scanner text, volley_text pattern, const volley_clock *clock, int64_t *out)
{
    reading read = {.text = text, .values = {[YEAR] = 1970, [MONTH] = 1, [DAY] = 1}};
    if (!read_wall_time(&read, pattern, out)) return false;
    volley_clock stated = {.offset = (int32_t)read.values[OFFSET]};
    return !clock || volley_clock_instant(has(&read, OFFSET) ? stated : *clock, *out, NULL, out);
}

volley_status volley_parse_time(volley_call *call)
{
    volley_clock clock;
    bool zoned = call->n_args > 2;
    volley_status status = zoned ? volley_arg_clock(call, 2, &clock) : VOLLEY_OK;
    if (status) return status;
    int64_t result;
    if (volley_read_by_pattern(volley_arg_scanner(call, 0), volley_arg_text(call, 1), zoned ? &clock : NULL,
                               &result))
        return volley_give_int(call, result);
    volley_text text = volley_arg_text(call, 0);
    return volley_fail(call->err, VOLLEY_BAD_DATA,
                       "[CANNOT_PARSE_TIMESTAMP] The text '%.*s' is no date or time of the given pattern. "
                       "Use try_to_timestamp to get NULL instead.",
                       volley_shown_size(text), text.data);
}
