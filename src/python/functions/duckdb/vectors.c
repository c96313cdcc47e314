#include "python/functions/duckdb/vectors.h"

#include <stdlib.h>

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
    if (!error) error = volley_duckdb.data_chunk_to_arrow(arrow_options, chunk, array);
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
