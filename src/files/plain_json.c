#include "files/plain_json.h"

#include <stdlib.h>

#include "files/cells.h"

enum { DEEPEST = 100 };

/* What the schema wants of a value. NULL stands for a value that it leaves out. */
typedef struct wanted {
    volley_type type;
    volley_text name;
    const char *last_object; /* in which this field was found */
    struct wanted *parts;
    int64_t n_parts;
    struct wanted **by_name; /* a hash table of the parts */
    uint32_t mask;
    bool is_closed; /* to members of other names */
} wanted;

static uint32_t mixed(uint32_t hash, char byte)
{
    return hash * 33 + (uint8_t)byte;
}

static void forget(wanted *node)
{
    for (int64_t i = 0; i < node->n_parts; i++) forget(&node->parts[i]);
    free(node->parts);
    free((void *)node->by_name);
}

static bool describe(wanted *node, const struct ArrowSchema *schema, bool is_closed)
{
    const char *name = schema->name ? schema->name : "";
    *node = (wanted){.type = volley_type_of(schema),
                     .name = {name, (int64_t)strlen(name)},
                     .mask = 15,
                     .is_closed = is_closed};
    while (node->mask < 4 * schema->n_children) node->mask = 2 * node->mask + 1;
    node->parts = calloc((size_t)schema->n_children + 1, sizeof *node->parts);
    node->by_name = (wanted **)calloc((size_t)node->mask + 1, sizeof *node->by_name);
    if (!node->parts || !node->by_name) return false;
    while (node->n_parts < schema->n_children) {
        wanted *part = &node->parts[node->n_parts];
        if (!describe(part, schema->children[node->n_parts++], is_closed)) return false;
        uint32_t hash = 0;
        for (int64_t i = 0; i < part->name.size; i++) hash = mixed(hash, part->name.data[i]);
        while (node->by_name[hash & node->mask]) hash++;
        node->by_name[hash & node->mask] = part;
    }
    return true;
}

static wanted *field_named(const wanted *parent, volley_text name, uint32_t hash)
{
    for (;; hash++) {
        wanted *field = parent->by_name[hash & parent->mask];
        if (!field ||
            (field->name.size == name.size && !memcmp(field->name.data, name.data, (size_t)name.size)))
            return field;
    }
}

/* Each of these passes over something, and returns what follows it, or NULL if it is not plain. */

static inline const char *blanks(const char *at, const char *end)
{
    while (at < end && (uint8_t)*at <= ' ') at++;
    return at < end ? at : NULL; /* a record ends with a brace, so more must come */
}

static const char *string(const char *at, const char *end)
{
    for (const char *start = ++at; (at = memchr(at, '"', (size_t)(end - at))); at++) {
        const char *escapes = at;
        while (escapes > start && escapes[-1] == '\\') escapes--;
        if ((at - escapes) % 2 == 0) return at + 1;
    }
    return NULL;
}

static bool is_digit(char byte)
{
    return byte >= '0' && byte <= '9';
}

static const char *number(const char *at, const char *end)
{
    at += *at == '-';
    if (at == end || !is_digit(*at)) return NULL;
    while (at < end && (is_digit(*at) || *at == '.' || (*at | 0x20) == 'e' || *at == '-' || *at == '+')) at++;
    return at;
}

static const char *integer(const char *at, const char *end, int width)
{
    const char *after = number(at, end);
    int64_t ignored;
    return after && volley_read_plain_integer((volley_text){at, after - at}, width, &ignored) ? after : NULL;
}

static const char *word(const char *at, const char *end, const char *expected)
{
    volley_scanner text = {at, end};
    return volley_scan_word(&text, expected) ? text.at : NULL;
}

static const char *value(const char *at, const char *end, wanted *node, int depth);

static const char *member(const char *at, const char *end, wanted *parent, const char *object, int depth)
{
    if (*at != '"') return NULL;
    wanted *field = NULL;
    if (parent) {
        const char *start = ++at;
        uint32_t hash = 0;
        while (at < end && *at != '"' && *at != '\\') hash = mixed(hash, *at++);
        if (at == end || *at != '"') return NULL;
        field = field_named(parent, (volley_text){start, at++ - start}, hash);
        if (field ? field->last_object == object : parent->is_closed) return NULL;
        if (field) field->last_object = object;
    } else {
        at = string(at, end);
    }
    at = at ? blanks(at, end) : NULL;
    at = at && *at == ':' ? blanks(at + 1, end) : NULL;
    return at ? value(at, end, field, depth) : NULL;
}

static const char *contents(const char *opening, const char *end, wanted *node, int depth)
{
    char closing = *opening == '{' ? '}' : ']';
    const char *at = depth < DEEPEST ? blanks(opening + 1, end) : NULL;
    if (at && *at == closing) return at + 1;
    while (at) {
        at = closing == '}' ? member(at, end, node, opening, depth + 1)
                            : value(at, end, node ? node->parts : NULL, depth + 1);
        at = at ? blanks(at, end) : NULL;
        if (at && *at == closing) return at + 1;
        at = at && *at == ',' ? blanks(at + 1, end) : NULL;
    }
    return NULL;
}

static bool takes(const wanted *node, volley_type_kind kind)
{
    return !node || node->type.kind == kind;
}

static const char *value(const char *at, const char *end, wanted *node, int depth)
{
    switch (*at) {
    case '"': return takes(node, VOLLEY_TYPE_STRING) ? string(at, end) : NULL;
    case '{': return takes(node, VOLLEY_TYPE_STRUCT) ? contents(at, end, node, depth) : NULL;
    case '[': return takes(node, VOLLEY_TYPE_LIST) ? contents(at, end, node, depth) : NULL;
    case 't': return takes(node, VOLLEY_TYPE_BOOL) ? word(at, end, "true") : NULL;
    case 'f': return takes(node, VOLLEY_TYPE_BOOL) ? word(at, end, "false") : NULL;
    case 'n': return word(at, end, "null");
    default:
        if (takes(node, VOLLEY_TYPE_FLOAT)) return number(at, end);
        return takes(node, VOLLEY_TYPE_INT) ? integer(at, end, node->type.width) : NULL;
    }
}

volley_status volley_json_is_plain(const struct ArrowArray *records, const struct ArrowSchema *type,
                                   void *news, bool *out, volley_error *err)
{
    wanted root;
    bool is_described = describe(&root, type, news != NULL);
    *out = is_described;
    for (int64_t row = 0; (news ? is_described : *out) && row < records->length; row++) {
        volley_text text = volley_text_at((volley_type){.width = 8}, records, row);
        const char *end = text.data + text.size;
        bool is_plain = !text.size || (*text.data == '{' && contents(text.data, end, &root, 0) == end);
        if (news) volley_set_bit(news, row, !is_plain);
        *out &= is_plain;
    }
    forget(&root);
    return is_described ? VOLLEY_OK : volley_no_memory(err);
}
