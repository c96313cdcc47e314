#include "files/cells.h"

#include "functions/time/calendar.h"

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

static inline bool read_integer(volley_text text, int width, int64_t *out)
{
    enum { MOST_DIGITS = 19 };
    const char *start = unsigned_part(text), *end = text.data + text.size;
    bool negative = *text.data == '-';
    uint64_t size = 0;
    if (start == end || end - start > MOST_DIGITS || digits(start, end, &size) != end) return false;
    *out = (int64_t)(negative ? -size : size);
    return size < (UINT64_C(1) << (8 * width - 1)) + negative;
}

/* The digits and the power of ten are both exact as doubles, so that their quotient is rounded once. */
static inline bool read_double(volley_text text, double *out)
{
    static const double tens[] = {1e0, 1e1, 1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                  1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15};
    const char *start = unsigned_part(text), *end = text.data + text.size;
    uint64_t size = 0;
    const char *point = digits(start, end, &size), *fraction = point + (point < end && *point == '.');
    int64_t count = (point - start) + (end - fraction);
    if (!count || count >= (int64_t)(sizeof tens / sizeof *tens) || digits(fraction, end, &size) != end)
        return false;
    *out = (double)size / (*text.data == '-' ? -tens[end - fraction] : tens[end - fraction]);
    return true;
}

static inline bool read_date(volley_text text, int64_t *out)
{
    const char *at = text.data;
    uint64_t year = 0, month = 0, day = 0;
    return text.size == 10 && at[4] == '-' && at[7] == '-' && digits(at, at + 4, &year) == at + 4 &&
           digits(at + 5, at + 7, &month) == at + 7 && digits(at + 8, at + 10, &day) == at + 10 &&
           volley_checked_days((int64_t)year, (int64_t)month, (int64_t)day, out);
}

bool volley_read_plain_cells(const struct ArrowArray *cells, volley_type type, void *restrict values)
{
    for (int64_t row = 0; row < cells->length; row++) {
        volley_text text = volley_text_at((volley_type){.width = 8}, cells, row);
        union {
            int64_t integer;
            double real;
        } value = {0};
        if (volley_is_valid(cells, row) &&
            !(type.kind == VOLLEY_TYPE_FLOAT  ? read_double(text, &value.real)
              : type.kind == VOLLEY_TYPE_DATE ? read_date(text, &value.integer)
                                              : read_integer(text, type.width, &value.integer)))
            return false;
        switch (type.width) {
        case 8: memcpy((int64_t *)values + row, &value, sizeof value); break;
        case 4: ((int32_t *)values)[row] = (int32_t)value.integer; break;
        case 2: ((int16_t *)values)[row] = (int16_t)value.integer; break;
        default: ((int8_t *)values)[row] = (int8_t)value.integer;
        }
    }
    return true;
}
