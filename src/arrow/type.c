#include "arrow/type.h"

#include <stdlib.h>
#include <string.h>

static const struct {
    const char *format, *name;
    volley_type_kind kind;
    int width;
} types[] = {
    {"g", "double", VOLLEY_TYPE_FLOAT, 8},
    {"f", "float", VOLLEY_TYPE_FLOAT, 4},
    {"e", "float16", VOLLEY_TYPE_FLOAT, 2},
    {"l", "bigint", VOLLEY_TYPE_INT, 8},
    {"i", "int", VOLLEY_TYPE_INT, 4},
    {"s", "smallint", VOLLEY_TYPE_INT, 2},
    {"c", "tinyint", VOLLEY_TYPE_INT, 1},
    {"L", "uint64", VOLLEY_TYPE_UINT, 8},
    {"I", "uint32", VOLLEY_TYPE_UINT, 4},
    {"S", "uint16", VOLLEY_TYPE_UINT, 2},
    {"C", "uint8", VOLLEY_TYPE_UINT, 1},
    {"U", "string", VOLLEY_TYPE_STRING, 8},
    {"u", "string", VOLLEY_TYPE_STRING, 4},
    {"Z", "binary", VOLLEY_TYPE_BINARY, 8},
    {"z", "binary", VOLLEY_TYPE_BINARY, 4},
    {"b", "boolean", VOLLEY_TYPE_BOOL, 0},
    {"n", "void", VOLLEY_TYPE_NULL, 0},
    {"+s", "struct", VOLLEY_TYPE_STRUCT, 0},
    {"+L", "array", VOLLEY_TYPE_LIST, 8},
    {"+l", "array", VOLLEY_TYPE_LIST, 4},
    {"+m", "map", VOLLEY_TYPE_MAP, 4},
    {"tdD", "date", VOLLEY_TYPE_DATE, 4},
    {"tsu:", "timestamp_ntz", VOLLEY_TYPE_TIMESTAMP_NTZ, 8},
    {"tDu", "interval", VOLLEY_TYPE_DURATION, 8},
};

enum { N_TYPES = sizeof types / sizeof *types };

static volley_type decimal_type(const char *parameters)
{
    char *end;
    int precision = (int)strtol(parameters, &end, 10);
    int scale = *end == ',' ? (int)strtol(end + 1, &end, 10) : 0;
    if (*end && strcmp(end, ",128") != 0) return (volley_type){0};
    return (volley_type){VOLLEY_TYPE_DECIMAL, 16, precision, scale};
}

volley_type volley_type_of(const struct ArrowSchema *schema)
{
    const char *format = schema->format;
    for (int i = 0; i < N_TYPES; i++)
        if (format[0] == types[i].format[0] && strcmp(format, types[i].format) == 0)
            return (volley_type){.kind = types[i].kind, .width = types[i].width};
    if (strncmp(format, "tsu:", 4) == 0) return (volley_type){.kind = VOLLEY_TYPE_TIMESTAMP, .width = 8};
    if (strncmp(format, "d:", 2) == 0) return decimal_type(format + 2);
    if (strncmp(format, "+w:", 3) == 0)
        return (volley_type){.kind = VOLLEY_TYPE_FIXED_LIST, .width = (int)strtol(format + 3, NULL, 10)};
    return (volley_type){0};
}

const char *volley_type_name(volley_type type)
{
    for (int i = 0; i < N_TYPES; i++)
        if (types[i].kind == type.kind && types[i].width == type.width) return types[i].name;
    switch (type.kind) {
    case VOLLEY_TYPE_DECIMAL: return "decimal";
    case VOLLEY_TYPE_TIMESTAMP: return "timestamp";
    case VOLLEY_TYPE_FIXED_LIST: return "array";
    default: return "an unsupported Arrow type";
    }
}
