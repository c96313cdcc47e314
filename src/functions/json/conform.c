/* Reads JSON by a schema as from_json does, and writes what it kept as JSON that DuckDB cannot misread:
 * {"f0": the value, "f1": whether anything was malformed}. Fields are f0, f1 and so on. */
#include <stdlib.h>

#include "arrow/cast_number.h"
#include "functions/digits.h"
#include "functions/json/tokens.h"
#include "functions/shortest.h"
#include "functions/time/kernels.h"

enum { JSON, SHAPE, NAMES, ZONE, FOLDER, DATE_PATTERN, INSTANT_PATTERN, WALL_PATTERN }; /* the arguments */

/* A type. functions/json_reading.py packs these, with the whole value's first. */
typedef struct {
    uint8_t kind;
    uint8_t precision, scale; /* an integer's precision is its bits */
    uint8_t padding;
    uint32_t inner, n_inner;        /* the shapes inside it; a struct's are in order of name */
    uint32_t number;                /* of a field, in its struct */
    uint32_t name_start, name_size; /* of a field, in argument NAMES */
} shape;

typedef struct {
    volley_call *call;
    const char *shapes, *names;
    bool malformed;
} conformer;

static shape shape_at(const conformer *self, uint32_t index)
{
    shape found;
    memcpy(&found, self->shapes + index * sizeof found, sizeof found);
    return found;
}

static void put_text(volley_call *call, volley_scanner text)
{
    volley_put(call, text.at, text.end - text.at);
}

static bool read_integer(const volley_json *value, int bits, int64_t *out)
{
    if (value->kind != VOLLEY_JSON_INTEGER) return false;
    volley_scanner text = value->text;
    int sign = volley_scan_char(&text, '-') ? -1 : 1;
    for (*out = 0; text.at < text.end; text.at++)
        if (__builtin_mul_overflow(*out, 10, out) ||
            __builtin_add_overflow(*out, sign * (*text.at - '0'), out))
            return false;
    return *out >> (bits - 1) == 0 || *out >> (bits - 1) == -1;
}

static bool is_word(volley_scanner text, const char *word)
{
    return volley_scan_word(&text, word) && text.at == text.end;
}

static bool put_real(volley_call *call, const volley_json *value, bool single)
{
    static const char *const words[][2] = {
        {"NaN", "NaN"},       {"Infinity", "Infinity"},   {"+Infinity", "Infinity"},
        {"+INF", "Infinity"}, {"-Infinity", "-Infinity"}, {"-INF", "-Infinity"}};
    volley_scanner text = value->text;
    bool is_number = value->kind == VOLLEY_JSON_INTEGER || value->kind == VOLLEY_JSON_REAL;
    if (is_number && text.end[-1] <= '9') {
        /* As a string, a float is rounded only once. Past its range it would be null. */
        volley_digits digits = single ? volley_digits_from(text.at, text.end - text.at) : (volley_digits){0};
        char plain[VOLLEY_DIGITS_TEXT_SIZE] = "0";
        if (digits.point > 38) volley_digits_to_text(&digits, plain);
        if (isinf(strtof(plain, NULL)))
            volley_put_word(call, digits.negative ? "-Infinity" : "Infinity");
        else
            (single ? volley_json_put_string : put_text)(call, text);
        return true;
    }
    for (size_t i = 0; i < sizeof words / sizeof *words; i++) {
        if (!is_word(text, words[i][0])) continue;
        volley_put_word(call, words[i][1]);
        return true;
    }
    return false;
}

static bool put_decimal(volley_call *call, const volley_json *value, shape type)
{
    char text[1024];
    size_t size = 0;
    if (volley_scan_left(&value->text) >= sizeof text || value->kind >= VOLLEY_JSON_ARRAY) return false;
    for (const char *at = value->text.at; at < value->text.end; at++)
        if (*at != ',') text[size++] = *at;
    text[size] = '\0';
    volley_int128 unscaled;
    volley_type decimal = {.precision = type.precision, .scale = type.scale};
    if (strlen(text) != size || !volley_decimal_from_text(text, decimal, &unscaled)) return false;
    volley_decimal_to_text(&unscaled, type.scale, text);
    volley_digits rounded = volley_digits_from(text, (int64_t)strlen(text));
    volley_put_byte(call, '"');
    volley_json_put_plain(call, &rounded);
    volley_put_byte(call, '"');
    return true;
}

static char *print_field(char *at, char mark, int64_t value, int digits)
{
    *at = mark;
    return volley_print_digits(at + 1, (uint64_t)value, digits);
}

static void put_time(volley_call *call, int64_t days, int64_t micros)
{
    char text[64] = "\"-";
    volley_date date = volley_date_of_days((int32_t)days);
    char *at = volley_print_digits(text + 1 + (date.year < 0), (uint64_t)abs(date.year), 7);
    at = print_field(print_field(at, '-', date.month, 2), '-', date.day, 2);
    if (micros) {
        int64_t seconds = micros / VOLLEY_SECOND;
        at = print_field(print_field(at, ' ', seconds / 3600, 2), ':', seconds / 60 % 60, 2);
        at = print_field(print_field(at, ':', seconds % 60, 2), '.', micros % VOLLEY_SECOND, 6);
    }
    *at++ = '"';
    volley_put(call, text, at - text);
}

static bool put_date(volley_call *call, const volley_json *value)
{
    volley_text pattern = volley_arg_text(call, DATE_PATTERN);
    int64_t read;
    if (value->kind != VOLLEY_JSON_STRING) return false;
    if (!(pattern.size ? volley_read_by_pattern(value->text, pattern, NULL, &read)
                       : volley_read_date(value->text, &read)))
        return false;
    put_time(call, pattern.size ? volley_floor_divide(read, VOLLEY_DAY) : read, 0);
    return true;
}

static bool read_timestamp(volley_call *call, const volley_json *value, bool instant, int64_t *out)
{
    volley_text pattern = volley_arg_text(call, instant ? INSTANT_PATTERN : WALL_PATTERN);
    volley_scanner zone = volley_arg_scanner(call, ZONE);
    volley_clock clock;
    if (value->kind != VOLLEY_JSON_STRING)
        return instant && read_integer(value, 64, out) && !__builtin_mul_overflow(*out, VOLLEY_SECOND, out);
    if (pattern.size)
        return volley_call_clock(call, zone, FOLDER, &clock) &&
               volley_read_by_pattern(value->text, pattern, instant ? &clock : NULL, out);
    if (instant) return volley_read_instant(call, value->text, ZONE, out);
    return volley_read_wall_time(value->text, &zone, out) && zone.at == zone.end;
}

/* Anything is a string. What was not written as one is kept as it was, or else printed again. */
static bool put_string(volley_call *call, const volley_json *value, bool as_written)
{
    if (value->kind == VOLLEY_JSON_STRING || as_written) {
        volley_json_put_string(call, value->text);
        return true;
    }
    volley_call printing = {0};
    volley_json_put(&printing, value, true);
    const char *printed = (const char *)printing.bytes.data;
    call->out_of_memory |= printing.out_of_memory;
    if (printed) volley_json_put_string(call, (volley_scanner){printed, printed + printing.bytes.size});
    volley_buffer_reset(&printing.bytes);
    return true;
}

static bool put_value(conformer *self, const volley_json *value, uint32_t type);

/* One element that does not fit spoils the whole array or map. */
static bool put_collection(conformer *self, const volley_json *value, uint32_t inner)
{
    bool is_map = value->kind == VOLLEY_JSON_OBJECT;
    volley_put_byte(self->call, is_map ? '{' : '[');
    for (const volley_json *item = value + 1; item < value->next; item = item->next) {
        if (item > value + 1) volley_put_byte(self->call, ',');
        if (is_map) {
            volley_json_put_string(self->call, item++->text);
            volley_put_byte(self->call, ':');
        }
        if (!put_value(self, item, inner)) return false;
    }
    volley_put_byte(self->call, is_map ? '}' : ']');
    return true;
}

static bool find_field(const conformer *self, shape parent, volley_scanner name, uint32_t *out)
{
    size_t size = volley_scan_left(&name);
    for (uint32_t low = parent.inner, high = low + parent.n_inner; low < high;) {
        *out = low + (high - low) / 2;
        shape field = shape_at(self, *out);
        int order =
            memcmp(name.at, self->names + field.name_start, size < field.name_size ? size : field.name_size);
        if (order == 0 && size == field.name_size) return true;
        if (order < 0 || (order == 0 && size < field.name_size))
            high = *out;
        else
            low = *out + 1;
    }
    return false;
}

static void put_field_name(volley_call *call, uint32_t number)
{
    char text[16], *at = text + sizeof text;
    do *--at = (char)('0' + number % 10);
    while ((number /= 10) > 0);
    volley_put(call, "\"f", 2);
    volley_put(call, at, text + sizeof text - at);
    volley_put(call, "\":", 2);
}

/* A field that does not fit is null, and the others stay. Of members of one name Spark keeps the last and
 * DuckDB the first, so they are written backwards. */
static bool put_struct(conformer *self, const volley_json *object, shape type)
{
    volley_buffer *bytes = &self->call->bytes;
    volley_put_byte(self->call, '{');
    size_t start = bytes->size;
    uint32_t field;
    for (const volley_json *name = object->back; name; name = name->back) {
        if (!find_field(self, type, name->text, &field)) continue;
        size_t kept = bytes->size;
        if (kept > start) volley_put_byte(self->call, ',');
        put_field_name(self->call, shape_at(self, field).number);
        if (put_value(self, name + 1, field)) continue;
        self->malformed = true;
        bytes->size = kept;
    }
    volley_put_byte(self->call, '}');
    return true;
}

/* After a failure, what it added is for the caller to take back. */
static bool put_value(conformer *self, const volley_json *value, uint32_t type)
{
    volley_call *call = self->call;
    shape wanted = shape_at(self, type);
    int64_t number;
    switch (value->kind == VOLLEY_JSON_NULL ? 'n' : wanted.kind) {
    case 'n': volley_put_word(call, "null"); return true;
    case 'b': put_text(call, value->text); return value->kind == VOLLEY_JSON_BOOLEAN;
    case 'i': put_text(call, value->text); return read_integer(value, wanted.precision, &number);
    case 'f':
    case 'g': return put_real(call, value, wanted.kind == 'f');
    case 'd': return put_decimal(call, value, wanted);
    case 's':
    case 'S': return put_string(call, value, wanted.kind == 'S');
    case 'D': return put_date(call, value);
    case 'T':
    case 'W':
        if (!read_timestamp(call, value, wanted.kind == 'T', &number)) return false;
        put_time(call, volley_floor_divide(number, VOLLEY_DAY), volley_floor_modulo(number, VOLLEY_DAY));
        return true;
    case '[': return value->kind == VOLLEY_JSON_ARRAY && put_collection(self, value, wanted.inner);
    case 'm': return value->kind == VOLLEY_JSON_OBJECT && put_collection(self, value, wanted.inner);
    default: return value->kind == VOLLEY_JSON_OBJECT && put_struct(self, value, wanted);
    }
}

static bool put_root(conformer *self, const volley_json *root)
{
    if (!root || root->kind == VOLLEY_JSON_NULL) return false;
    bool wants_structs = shape_at(self, 0).kind == '[' && shape_at(self, 1).kind == '{';
    if (!wants_structs || root->kind != VOLLEY_JSON_OBJECT) return put_value(self, root, 0);
    volley_put_byte(self->call, '[');
    put_struct(self, root, shape_at(self, 1));
    volley_put_byte(self->call, ']');
    return true;
}

volley_status volley_json_conform(volley_call *call)
{
    volley_scanner text = volley_arg_scanner(call, JSON);
    while (text.at < text.end && *text.at && strchr(" \t\r\n", *text.at)) text.at++;
    if (text.at == text.end) return volley_give_null(call);

    conformer self = {call, volley_arg_text(call, SHAPE).data, volley_arg_text(call, NAMES).data, false};
    volley_put_word(call, "{\"f0\":");
    size_t start = call->bytes.size;
    if (!put_root(&self, volley_json_read(call, VOLLEY_JSON_NON_NUMBERS))) {
        self.malformed = true;
        call->bytes.size = start;
        volley_put_word(call, shape_at(&self, 0).kind == '{' ? "{}" : "null");
    }
    volley_put_word(call, self.malformed ? ",\"f1\":true}" : ",\"f1\":false}");
    return VOLLEY_OK;
}
