/* Picking parts out of JSON text. */
#include "functions/json/tokens.h"

typedef enum { END, NAME, INDEX, EACH, INVALID } step_kind;

typedef struct {
    step_kind kind;
    volley_scanner name;
    int64_t index;
} step;

/* How what a path reaches is written: a lone string loses its quotes, and [*][*] takes arrays apart. */
typedef enum { BARE, QUOTED, FLATTENED } style;

typedef struct {
    volley_call *call;
    size_t start; /* of this row's result */
    bool as_pairs;
} output;

static step read_name(volley_scanner *path, const char *stops, const char *closing)
{
    step found = {.kind = NAME, .name.at = path->at};
    while (path->at < path->end && *path->at != stops[0] && *path->at != stops[1]) path->at++;
    found.name.end = path->at;
    bool wildcard = volley_scan_left(&found.name) > 0 && *found.name.at == '*'; /* Spark matches none */
    if (found.name.at == found.name.end || wildcard || !volley_scan_word(path, closing)) found.kind = INVALID;
    return found;
}

static step read_step(volley_scanner *path)
{
    if (path->at == path->end) return (step){.kind = END};
    if (volley_scan_char(path, '.')) return read_name(path, ".[", "");
    if (volley_scan_word(path, "['")) return read_name(path, "'?", "']");
    if (volley_scan_word(path, "[*]")) return (step){.kind = EACH};
    step found = {.kind = INDEX};
    if (!volley_scan_char(path, '[') || !volley_scan_number(path, 1, 18, &found.index) ||
        !volley_scan_char(path, ']'))
        found.kind = INVALID;
    return found;
}

static bool is_valid(volley_scanner path)
{
    step_kind kind;
    do kind = read_step(&path).kind;
    while (kind != END && kind != INVALID);
    return kind == END;
}

static bool is_named(const volley_json *name, volley_scanner wanted)
{
    size_t size = volley_scan_left(&wanted);
    return volley_scan_left(&name->text) == size && memcmp(name->text.at, wanted.at, size) == 0;
}

static void put_comma(output out)
{
    const volley_buffer *bytes = &out.call->bytes;
    if (bytes->size > out.start && bytes->data[bytes->size - 1] != '[') volley_put_byte(out.call, ',');
}

static void put_bare(volley_call *call, const volley_json *value)
{
    if (value->kind == VOLLEY_JSON_STRING)
        volley_put(call, value->text.at, value->text.end - value->text.at);
    else
        volley_json_put(call, value, true);
}

static bool follow(output out, const volley_json *value, volley_scanner path, style how);

static int64_t follow_each(output out, const volley_json *array, volley_scanner path, style how)
{
    int64_t matches = 0;
    for (const volley_json *element = array + 1; element < array->next; element = element->next)
        matches += follow(out, element, path, how);
    return matches;
}

/* The matches go in an array. Unless it is within quoted output, an array of one match loses its brackets. */
static bool follow_wildcard(output out, const volley_json *array, volley_scanner path, style how)
{
    volley_buffer *bytes = &out.call->bytes;
    bool twice = volley_scan_word(&path, "[*]");
    out.as_pairs &= twice || how == QUOTED;
    size_t before = bytes->size;
    put_comma(out);
    size_t opening = bytes->size;
    volley_put_byte(out.call, '[');
    int64_t matches = follow_each(out, array, path, twice || how == FLATTENED ? FLATTENED : QUOTED);
    if (twice || how == QUOTED || matches > 1)
        volley_put_byte(out.call, ']');
    else if (matches == 1 && !out.call->out_of_memory)
        memmove(bytes->data + opening, bytes->data + opening + 1, --bytes->size - opening);
    else
        bytes->size = before;
    return matches > 0;
}

static bool follow(output out, const volley_json *value, volley_scanner path, style how)
{
    step next = read_step(&path);
    bool is_array = value->kind == VOLLEY_JSON_ARRAY;
    if (next.kind == END) {
        if (is_array && how == FLATTENED) return follow_each(out, value, path, how) > 0;
        put_comma(out);
        if (how == BARE)
            put_bare(out.call, value);
        else
            volley_json_put(out.call, value, out.as_pairs);
        return true;
    }
    if (next.kind == NAME) {
        if (value->kind != VOLLEY_JSON_OBJECT) return false;
        for (const volley_json *name = value + 1; name < value->next; name = name[1].next)
            if (is_named(name, next.name) && name[1].kind != VOLLEY_JSON_NULL &&
                follow(out, name + 1, path, how))
                return true;
        return false;
    }
    if (!is_array) return false;
    if (next.kind == EACH) return follow_wildcard(out, value, path, how);
    const volley_json *element = value + 1;
    for (; element < value->next && next.index > 0; next.index--) element = element->next;
    volley_scanner ahead = path;
    return element < value->next && follow(out, element, path, read_step(&ahead).kind == EACH ? QUOTED : how);
}

/* json, path */
static volley_status get_json_object(volley_call *call)
{
    volley_text text = volley_arg_text(call, 1);
    volley_scanner path = {text.data, text.data + text.size};
    if (!volley_scan_char(&path, '$') || !is_valid(path)) return volley_give_null(call);
    const volley_json *root = volley_json_read(call, VOLLEY_JSON_CONTROL_CHARACTERS);
    return root && follow((output){call, call->bytes.size, true}, root, path, BARE) ? VOLLEY_OK
                                                                                    : volley_give_null(call);
}

/* json, name. Of several members of that name, the last that is not null counts. */
static volley_status json_member(volley_call *call)
{
    volley_text wanted = volley_arg_text(call, 1);
    const volley_json *root = volley_json_read(call, VOLLEY_JSON_CONTROL_CHARACTERS), *found = NULL;
    if (!root || root->kind != VOLLEY_JSON_OBJECT) return volley_give_null(call);
    for (const volley_json *name = root + 1; name < root->next; name = name[1].next)
        if (is_named(name, (volley_scanner){wanted.data, wanted.data + wanted.size}) &&
            name[1].kind != VOLLEY_JSON_NULL)
            found = name + 1;
    if (!found) return volley_give_null(call);
    put_bare(call, found);
    return VOLLEY_OK;
}

static volley_status json_array_length(volley_call *call)
{
    const volley_json *root = volley_json_read(call, VOLLEY_JSON_CONTROL_CHARACTERS);
    if (!root || root->kind != VOLLEY_JSON_ARRAY) return volley_give_null(call);
    int64_t count = 0;
    for (const volley_json *element = root + 1; element < root->next; element = element->next) count++;
    return volley_give_int(call, count);
}

static volley_status json_object_keys(volley_call *call)
{
    const volley_json *root = volley_json_read(call, VOLLEY_JSON_CONTROL_CHARACTERS);
    if (!root || root->kind != VOLLEY_JSON_OBJECT) return volley_give_null(call);
    for (const volley_json *name = root + 1; name < root->next; name = name[1].next) {
        put_bare(call, name);
        volley_end_item(call);
    }
    return VOLLEY_OK;
}

const volley_kernel volley_json_kernels[] = {
    {"get_json_object", get_json_object, false},     {"json_member", json_member, false},
    {"json_array_length", json_array_length, false}, {"json_object_keys", json_object_keys, false},
    {"conform_json", volley_json_conform, false},    {0},
};
