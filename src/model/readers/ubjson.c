#include "model/readers/ubjson.h"

#include <string.h>

#include "base/error.h"

enum { MAX_DEPTH = 32, MAX_VALUES = 1 << 26 };

typedef struct {
    const uint8_t *at, *end;
    volley_buffer *values;
    bool out_of_memory;
} parser;

static int number_size(int marker)
{
    switch (marker) {
    case 'i':
    case 'U': return 1;
    case 'I': return 2;
    case 'l':
    case 'd': return 4;
    case 'L':
    case 'D': return 8;
    default: return 0;
    }
}

static bool is_integer(int marker)
{
    return number_size(marker) && marker != 'd' && marker != 'D';
}

static inline uint64_t big_endian(const uint8_t *data, int size)
{
    uint64_t bits = 0;
    for (int i = 0; i < size; i++) bits = bits << 8 | data[i];
    return bits;
}

static inline int64_t integer_at(int marker, const uint8_t *data)
{
    switch (marker) {
    case 'i': return (int8_t)data[0];
    case 'U': return data[0];
    case 'I': return (int16_t)big_endian(data, 2);
    case 'l': return (int32_t)big_endian(data, 4);
    default: return (int64_t)big_endian(data, 8);
    }
}

static inline double real_at(int marker, const uint8_t *data)
{
    if (marker == 'd')
        return (union {
                   uint32_t bits;
                   float real;
               }){(uint32_t)big_endian(data, 4)}
            .real;
    if (marker == 'D')
        return (union {
                   uint64_t bits;
                   double real;
               }){big_endian(data, 8)}
            .real;
    return (double)integer_at(marker, data);
}

static bool skip(parser *p, uint64_t size)
{
    if (size > (uint64_t)(p->end - p->at)) return false;
    p->at += size;
    return true;
}

static bool accept(parser *p, int marker)
{
    return p->at < p->end && *p->at == marker && skip(p, 1);
}

static bool read_count(parser *p, uint32_t *count)
{
    const uint8_t *start = p->at;
    if (!skip(p, 1) || !is_integer(*start) || !skip(p, (uint64_t)number_size(*start))) return false;
    int64_t value = integer_at(*start, start + 1);
    *count = (uint32_t)value;
    return value >= 0 && value <= INT32_MAX;
}

static bool read_string(parser *p, const uint8_t **data, uint32_t *size)
{
    if (!read_count(p, size)) return false;
    *data = p->at;
    return skip(p, *size);
}

static bool read_value(parser *p, bool is_member, int depth);

static bool read_container(parser *p, volley_ubj *value, int depth)
{
    bool is_object = value->marker == '{';
    if (!is_object && accept(p, '$')) {
        if (!skip(p, 1)) return false;
        value->item_marker = (char)p->at[-1];
        if (!number_size(value->item_marker) || !accept(p, '#') || !read_count(p, &value->count))
            return false;
        value->data = p->at;
        return skip(p, (uint64_t)value->count * (uint64_t)number_size(value->item_marker));
    }
    if (accept(p, '#')) {
        if (!read_count(p, &value->count)) return false;
        for (uint32_t i = 0; i < value->count; i++)
            if (!read_value(p, is_object, depth + 1)) return false;
        return true;
    }
    for (; !accept(p, is_object ? '}' : ']'); value->count++)
        if (!read_value(p, is_object, depth + 1)) return false;
    return true;
}

static bool read_value(parser *p, bool is_member, int depth)
{
    volley_ubj value = {0};
    size_t place = p->values->size;
    if (depth > MAX_DEPTH || place / sizeof value > MAX_VALUES) return false;
    if ((is_member && !read_string(p, &value.key, &value.key_size)) || !skip(p, 1)) return false;
    p->out_of_memory = !volley_buffer_extend(p->values, sizeof value);
    if (p->out_of_memory) return false;
    value.marker = (char)p->at[-1];
    value.data = p->at;
    bool read;
    switch (value.marker) {
    case '{':
    case '[': read = read_container(p, &value, depth); break;
    case 'S': read = read_string(p, &value.data, &value.count); break;
    case 'T':
    case 'F':
    case 'Z': read = true; break;
    default: read = number_size(value.marker) && skip(p, (uint64_t)number_size(value.marker));
    }
    value.span = (uint32_t)((p->values->size - place) / sizeof value);
    memcpy(p->values->data + place, &value, sizeof value);
    return read;
}

volley_status volley_ubj_parse(const void *bytes, size_t size, volley_buffer *values, volley_error *err)
{
    parser p = {.at = bytes, .end = (const uint8_t *)bytes + size, .values = values};
    if (read_value(&p, false, 0) && p.at == p.end) return VOLLEY_OK;
    if (p.out_of_memory) return volley_no_memory(err);
    return volley_fail(err, VOLLEY_BAD_MODEL, "the UBJSON is cut short or corrupt at byte %td of %zu",
                       p.at - (const uint8_t *)bytes, size);
}

const volley_ubj *volley_ubj_first(const volley_ubj *container)
{
    return container ? container + 1 : NULL;
}

static inline bool has_key(const volley_ubj *item, const char *key, size_t size)
{
    return item->key_size == size &&
           (!size || (*item->key == (uint8_t)*key && !memcmp(item->key, key, size)));
}

const volley_ubj *volley_ubj_member(const volley_ubj *object, const char *key)
{
    if (!object || object->marker != '{') return NULL;
    size_t size = strlen(key);
    for (const volley_ubj *item = object + 1; item < volley_ubj_next(object); item = volley_ubj_next(item))
        if (has_key(item, key, size)) return item;
    return NULL;
}

uint32_t volley_ubj_length(const volley_ubj *array)
{
    return array && array->marker == '[' && !array->item_marker ? array->count : 0;
}

bool volley_ubj_text(const volley_ubj *value, char *out, size_t size)
{
    out[0] = 0;
    if (!value || value->marker != 'S' || value->count >= size) return false;
    memcpy(out, value->data, value->count);
    out[value->count] = 0;
    return true;
}

static inline void read_integers(int marker, const uint8_t *data, size_t count, int64_t *restrict out)
{
    for (size_t i = 0; i < count; i++) out[i] = integer_at(marker, data + i * (size_t)number_size(marker));
}

bool volley_ubj_integers(const volley_ubj *array, size_t count, int64_t *out)
{
    if (!array || array->marker != '[' || array->count != count) return false;
    if (array->item_marker) {
        if (!is_integer(array->item_marker)) return !count;
        /* A constant marker turns each read into one move. */
        if (array->item_marker == 'l')
            read_integers('l', array->data, count, out);
        else if (array->item_marker == 'U')
            read_integers('U', array->data, count, out);
        else
            read_integers(array->item_marker, array->data, count, out);
        return true;
    }
    for (size_t i = 0; i < count; i++) {
        const volley_ubj *item = array + 1 + i;
        if (!is_integer(item->marker)) return false;
        out[i] = integer_at(item->marker, item->data);
    }
    return true;
}

bool volley_ubj_reals(const volley_ubj *array, size_t count, double *out)
{
    if (!array || array->marker != '[' || array->count != count) return false;
    if (array->item_marker) {
        size_t size = (size_t)number_size(array->item_marker);
        for (size_t i = 0; i < count; i++) out[i] = real_at(array->item_marker, array->data + i * size);
        return true;
    }
    for (size_t i = 0; i < count; i++) {
        const volley_ubj *item = array + 1 + i;
        if (!number_size(item->marker)) return false;
        out[i] = real_at(item->marker, item->data);
    }
    return true;
}

/* The words after the item's key, or NULL if it is not among them. */
static const char *after_key(const volley_ubj *item, const char *words)
{
    for (const char *end; (end = strchr(words, ' ')); words = end + 1)
        if (has_key(item, words, (size_t)(end - words))) return end + 1;
    return NULL;
}

const volley_ubj *volley_ubj_stranger(const volley_ubj *object, const char *known)
{
    if (!object || object->marker != '{') return NULL;
    const char *rest = known; /* keys usually come in the same order */
    for (const volley_ubj *item = object + 1; item < volley_ubj_next(object); item = volley_ubj_next(item)) {
        rest = after_key(item, rest);
        if (!rest) rest = after_key(item, known);
        if (!rest) return item;
    }
    return NULL;
}
