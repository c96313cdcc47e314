#include "files/cells.h"

enum { MOST_DIGITS = 19 }; /* that always fit in 64 bits */

/* Adds to `value` the digits from `at` on, and returns their end. */
static inline const char *digits(const char *at, const char *end, uint64_t *value)
{
    for (; at < end && *at >= '0' && *at <= '9'; at++) *value = *value * 10 + (uint64_t)(*at - '0');
    return at;
}

static inline const char *unsigned_part(volley_text text)
{
    return text.data + (*text.data == '-' || *text.data == '+');
}

bool volley_read_plain_integer(volley_text text, int width, int64_t *out)
{
    const char *start = unsigned_part(text), *end = text.data + text.size;
    bool negative = *text.data == '-';
    uint64_t size = 0;
    if (start == end || end - start > MOST_DIGITS || digits(start, end, &size) != end) return false;
    *out = (int64_t)(negative ? -size : size);
    uint64_t most = width == 1 ? INT8_MAX : width == 2 ? INT16_MAX : width == 4 ? INT32_MAX : INT64_MAX;
    return size <= most + negative;
}

/* The number with its point left out, and how many digits came after that. */
static inline bool read_fixed(volley_text text, int64_t most_digits, uint64_t *size, int64_t *places)
{
    const char *start = unsigned_part(text), *end = text.data + text.size;
    const char *point = digits(start, end, size), *fraction = point + (point < end && *point == '.');
    *places = end - fraction;
    int64_t count = (point - start) + *places;
    return count && count <= most_digits && digits(fraction, end, size) == end;
}

/* The digits and the power of ten are both exact as doubles, so that their quotient is rounded once. */
static inline bool read_double(volley_text text, double *out)
{
    static const double tens[] = {1e0, 1e1, 1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                  1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15};
    uint64_t size = 0;
    int64_t places;
    if (!read_fixed(text, sizeof tens / sizeof *tens - 1, &size, &places)) return false;
    *out = (double)size / (*text.data == '-' ? -tens[places] : tens[places]);
    return true;
}

static bool read_decimal(volley_text text, volley_type type, volley_int128 *out)
{
    uint64_t size = 0;
    int64_t places, length = 0;
    if (!read_fixed(text, MOST_DIGITS, &size, &places) || places > type.scale) return false;
    for (uint64_t rest = size; rest; rest /= 10) length++;
    if (length - places > type.precision - type.scale) return false;
    for (*out = *text.data == '-' ? -(volley_int128)size : size; places < type.scale; places++) *out *= 10;
    return true;
}

/* The zone that was last named. */
typedef struct {
    volley_scanner name;
    volley_clock clock;
} last_zone;

static bool read_timestamp(volley_text text, const volley_cell_type *wanted, last_zone *last, int64_t *out)
{
    volley_scanner zone;
    if (!volley_read_wall_time((volley_scanner){text.data, text.data + text.size}, &zone, out)) return false;
    if (wanted->type.kind == VOLLEY_TYPE_TIMESTAMP_NTZ) return zone.at == zone.end;
    if (zone.at == zone.end) zone = wanted->zone;
    size_t size = volley_scan_left(&zone);
    bool is_known = size && size == volley_scan_left(&last->name) && !memcmp(zone.at, last->name.at, size);
    last->name = zone;
    return (is_known || volley_clock_find(wanted->folder, zone, &last->clock)) &&
           volley_clock_instant(last->clock, *out, NULL, out);
}

static inline bool read_date(volley_text text, int64_t *out)
{
    const char *at = text.data;
    uint64_t year = 0, month = 0, day = 0;
    return text.size == 10 && at[4] == '-' && at[7] == '-' && digits(at, at + 4, &year) == at + 4 &&
           digits(at + 5, at + 7, &month) == at + 7 && digits(at + 8, at + 10, &day) == at + 10 &&
           volley_checked_days((int64_t)year, (int64_t)month, (int64_t)day, out);
}

typedef union {
    volley_int128 unscaled;
    int64_t integer;
    double real;
} any_value;

static inline bool read_value(volley_text text, const volley_cell_type *wanted, last_zone *last,
                              any_value *out)
{
    switch (wanted->type.kind) {
    case VOLLEY_TYPE_INT: return volley_read_plain_integer(text, wanted->type.width, &out->integer);
    case VOLLEY_TYPE_FLOAT: return read_double(text, &out->real);
    case VOLLEY_TYPE_DECIMAL: return read_decimal(text, wanted->type, &out->unscaled);
    case VOLLEY_TYPE_DATE: return read_date(text, &out->integer);
    default: return read_timestamp(text, wanted, last, &out->integer);
    }
}

bool volley_read_plain_cells(const struct ArrowArray *cells, const volley_cell_type *wanted,
                             void *restrict values)
{
    last_zone last = {0};
    for (int64_t row = 0; row < cells->length; row++) {
        volley_text text = volley_text_at((volley_type){.width = 8}, cells, row);
        any_value value = {0};
        if (volley_is_valid(cells, row) && !read_value(text, wanted, &last, &value)) return false;
        switch (wanted->type.width) {
        case 16: memcpy((char *)values + row * 16, &value, 16); break;
        case 8: memcpy((int64_t *)values + row, &value, 8); break;
        case 4: ((int32_t *)values)[row] = (int32_t)value.integer; break;
        case 2: ((int16_t *)values)[row] = (int16_t)value.integer; break;
        default: ((int8_t *)values)[row] = (int8_t)value.integer;
        }
    }
    return true;
}
