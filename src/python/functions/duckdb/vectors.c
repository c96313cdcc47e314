#include "python/functions/duckdb/vectors.h"

#include <stddef.h>
#include <stdlib.h>

#include "arrow/bits.h"
#include "arrow/share.h"
#include "functions/kernel.h"
#include "python/functions/duckdb/api.h"

enum {
    DUCKDB_BOOLEAN = 1,
    DUCKDB_TINYINT = 2, /* each wider integer is the next */
    DUCKDB_FLOAT = 10,
    DUCKDB_DOUBLE = 11,
    DUCKDB_TIMESTAMP = 12,
    DUCKDB_DATE = 13,
    DUCKDB_VARCHAR = 17,
    DUCKDB_BLOB = 18,
    DUCKDB_ANY = 34
};

static int type_id(volley_type type)
{
    switch (type.kind) {
    case VOLLEY_TYPE_BOOL: return DUCKDB_BOOLEAN;
    case VOLLEY_TYPE_INT: return DUCKDB_TINYINT + __builtin_ctz((unsigned)type.width);
    case VOLLEY_TYPE_FLOAT: return type.width == 8 ? DUCKDB_DOUBLE : DUCKDB_FLOAT;
    case VOLLEY_TYPE_TIMESTAMP_NTZ: return DUCKDB_TIMESTAMP;
    case VOLLEY_TYPE_DATE: return DUCKDB_DATE;
    case VOLLEY_TYPE_STRING: return DUCKDB_VARCHAR;
    case VOLLEY_TYPE_BINARY: return DUCKDB_BLOB;
    default: return DUCKDB_ANY;
    }
}

void *volley_duckdb_type(volley_type type)
{
    if (type.kind == VOLLEY_TYPE_DECIMAL)
        return volley_duckdb.create_decimal_type((uint8_t)type.precision, (uint8_t)type.scale);
    if (type.kind != VOLLEY_TYPE_LIST) return volley_duckdb.create_logical_type(type_id(type));
    void *item = volley_duckdb.create_logical_type(DUCKDB_VARCHAR),
         *list = volley_duckdb.create_list_type(item);
    volley_duckdb.destroy_logical_type(&item);
    return list;
}

/* DuckDB's string. Up to 12 bytes lie in the struct itself, from `start` on. */
typedef struct {
    uint32_t size;
    char start[4];
    const char *whole;
} duckdb_text;

enum { INLINE_BYTES = 12 };

static volley_status read_texts(const duckdb_text *texts, const void *validity, int64_t length,
                                struct ArrowArray *out, volley_error *err)
{
    size_t size = INLINE_BYTES;
    for (int64_t row = 0; row < length; row++)
        if (!validity || volley_bit(validity, row)) size += texts[row].size;
    volley_block *block = volley_block_new((size_t)(length + 1) * sizeof(int64_t) + size);
    if (!block) return volley_no_memory(err);
    int64_t *offsets = (int64_t *)block->bytes, end = offsets[0] = 0;
    char *bytes = (char *)(offsets + length + 1);
    for (int64_t row = 0; row < length; offsets[++row] = end) {
        if (validity && !volley_bit(validity, row)) continue;
        const duckdb_text *text = &texts[row];
        if (text->size <= INLINE_BYTES)
            memcpy(bytes + end, (const char *)text + offsetof(duckdb_text, start), INLINE_BYTES);
        else
            memcpy(bytes + end, text->whole, text->size);
        end += text->size;
    }
    volley_status status = volley_view_init(out, &block->owner, length, 3, 0, err);
    if (!status) {
        out->buffers[1] = offsets;
        out->buffers[2] = bytes;
    }
    volley_owner_drop(&block->owner);
    return status;
}

static bool is_text(volley_type type)
{
    return (type.kind == VOLLEY_TYPE_STRING || type.kind == VOLLEY_TYPE_BINARY) && type.width == 8;
}

/* Whether every column is text, or lies in DuckDB as it does in Arrow. */
static bool is_plain(const struct ArrowSchema *schema)
{
    for (int64_t i = 0; i < schema->n_children; i++) {
        volley_type type = volley_type_of(schema->children[i]);
        bool is_same = type.kind == VOLLEY_TYPE_INT || type.kind == VOLLEY_TYPE_FLOAT ||
                       type.kind == VOLLEY_TYPE_DATE || type.kind == VOLLEY_TYPE_TIMESTAMP_NTZ;
        if (!is_same && !is_text(type)) return false;
    }
    return true;
}

/* DuckDB's own conversion copies each value, one at a time. */
static volley_status lend_plain(void *chunk, const struct ArrowSchema *schema, struct ArrowArray *array,
                                volley_error *err)
{
    int64_t length = (int64_t)volley_duckdb.data_chunk_get_size(chunk);
    volley_status status = volley_view_init(array, NULL, length, 1, schema->n_children, err);
    for (int64_t i = 0; !status && i < schema->n_children; i++) {
        void *vector = volley_duckdb.data_chunk_get_vector(chunk, (uint64_t)i);
        const void *values = volley_duckdb.vector_get_data(vector);
        const void *validity = volley_duckdb.vector_get_validity(vector);
        struct ArrowArray *column = array->children[i];
        bool has_text = is_text(volley_type_of(schema->children[i]));
        status = has_text ? read_texts(values, validity, length, column, err)
                          : volley_view_init(column, NULL, length, 2, 0, err);
        if (status) break;
        if (!has_text) column->buffers[1] = values;
        column->buffers[0] = validity;
        column->null_count = validity ? length - volley_count_bits(validity, 0, length) : 0;
    }
    return status;
}

volley_status volley_duckdb_read(void *arrow_options, void *chunk, struct ArrowSchema *schema,
                                 struct ArrowArray *array, volley_error *err)
{
    uint64_t count = volley_duckdb.data_chunk_get_column_count(chunk);
    void **types = calloc(count, sizeof *types);
    const char **names = calloc(count, sizeof *names);
    volley_status status = types && names ? VOLLEY_OK : volley_no_memory(err);
    if (status) goto done;
    for (uint64_t i = 0; i < count; i++) {
        types[i] = volley_duckdb.vector_get_column_type(volley_duckdb.data_chunk_get_vector(chunk, i));
        names[i] = "argument";
    }
    void *error = volley_duckdb.to_arrow_schema(arrow_options, types, names, count, schema);
    if (!error && is_plain(schema))
        status = lend_plain(chunk, schema, array, err);
    else if (!error)
        error = volley_duckdb.data_chunk_to_arrow(arrow_options, chunk, array);
    if (error) status = volley_fail(err, VOLLEY_SYSTEM, "%s", volley_duckdb.error_data_message(error));
    volley_duckdb.destroy_error_data(&error);
    for (uint64_t i = 0; i < count; i++) volley_duckdb.destroy_logical_type(&types[i]);
done:
    free(types);
    free(names);
    return status;
}

static const volley_type large_string = {.kind = VOLLEY_TYPE_STRING, .width = 8};

static void write_texts(const struct ArrowArray *array, void *vector)
{
    for (int64_t row = 0; row < array->length; row++) {
        volley_text text = volley_text_at(large_string, array, row);
        volley_duckdb.vector_assign_string_element_len(vector, (uint64_t)row, text.data, (uint64_t)text.size);
    }
}

static volley_status write_lists(const struct ArrowArray *array, void *vector, volley_error *err)
{
    uint64_t count = (uint64_t)array->children[0]->length;
    if (volley_duckdb.list_vector_reserve(vector, count) || volley_duckdb.list_vector_set_size(vector, count))
        return volley_no_memory(err);
    write_texts(array->children[0], volley_duckdb.list_vector_get_child(vector));
    const int64_t *offsets = array->buffers[1];
    volley_range *ranges = volley_duckdb.vector_get_data(vector);
    for (int64_t row = 0; row < array->length; row++)
        ranges[row] = (volley_range){offsets[row], offsets[row + 1] - offsets[row]};
    return VOLLEY_OK;
}

/* DuckDB keeps a decimal in the narrowest integer that holds its digits. */
static void write_narrow_decimals(int precision, const struct ArrowArray *array, char *values)
{
    int width = precision > 9 ? 8 : precision > 4 ? 4 : 2;
    for (int64_t row = 0; row < array->length; row++)
        volley_store_integer((int64_t)volley_unscaled_at(array, row), width, values + row * width);
}

volley_status volley_duckdb_write(volley_type type, const struct ArrowArray *array, void *vector,
                                  volley_error *err)
{
    if (array->null_count) {
        volley_duckdb.vector_ensure_validity_writable(vector);
        uint64_t *validity = volley_duckdb.vector_get_validity(vector);
        for (int64_t row = 0; row < array->length; row++)
            volley_set_bit(validity, row, volley_is_valid(array, row));
    }
    char *values = volley_duckdb.vector_get_data(vector);
    if (type.kind == VOLLEY_TYPE_LIST) return write_lists(array, vector, err);
    if (type.kind == VOLLEY_TYPE_STRING || type.kind == VOLLEY_TYPE_BINARY)
        write_texts(array, vector);
    else if (type.kind == VOLLEY_TYPE_DECIMAL && type.precision <= 18)
        write_narrow_decimals(type.precision, array, values);
    else if (type.kind == VOLLEY_TYPE_BOOL)
        for (int64_t row = 0; row < array->length; row++)
            values[row] = (char)volley_bit(array->buffers[1], row);
    else
        memcpy(values, array->buffers[1], (size_t)(array->length * type.width));
    return VOLLEY_OK;
}
