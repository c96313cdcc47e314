/* The part of DuckDB's C API that scalar functions need, found at run time in its Python package. Every
 * handle is opaque, and a nonzero int is a failure. */
#ifndef VOLLEY_PYTHON_FUNCTIONS_DUCKDB_API_H
#define VOLLEY_PYTHON_FUNCTIONS_DUCKDB_API_H

#include "volley.h"

/* clang-format off */
#define VOLLEY_DUCKDB_FUNCTIONS(F) \
    F(int, connect, (void *database, void **connection)) \
    F(void, disconnect, (void **connection)) \
    F(void, connection_get_arrow_options, (void *connection, void **options)) \
    F(void, destroy_arrow_options, (void **options)) \
    F(void *, create_logical_type, (int id)) \
    F(void *, create_decimal_type, (uint8_t precision, uint8_t scale)) \
    F(void *, create_list_type, (void *item)) \
    F(void, destroy_logical_type, (void **type)) \
    F(void *, create_scalar_function, (void)) \
    F(void, scalar_function_set_name, (void *function, const char *name)) \
    F(void, scalar_function_set_varargs, (void *function, void *type)) \
    F(void, scalar_function_set_return_type, (void *function, void *type)) \
    F(void, scalar_function_set_volatile, (void *function)) \
    F(void, scalar_function_set_special_handling, (void *function)) \
    F(void, scalar_function_set_extra_info, (void *function, void *extra, void (*destroy)(void *))) \
    F(void, scalar_function_set_function, (void *function, void (*run)(void *info, void *chunk, void *vector))) \
    F(void, scalar_function_set_bind, (void *function, void (*bind)(void *info))) \
    F(void, scalar_function_set_bind_data, (void *info, void *data, void (*destroy)(void *))) \
    F(void, scalar_function_set_bind_data_copy, (void *info, void *(*copy)(void *))) \
    F(void *, scalar_function_get_bind_data, (void *info)) \
    F(int, register_scalar_function, (void *connection, void *function)) \
    F(void, destroy_scalar_function, (void **function)) \
    F(void *, scalar_function_get_extra_info, (void *info)) \
    F(void, scalar_function_set_error, (void *info, const char *message)) \
    F(uint64_t, data_chunk_get_column_count, (void *chunk)) \
    F(uint64_t, data_chunk_get_size, (void *chunk)) \
    F(void *, data_chunk_get_vector, (void *chunk, uint64_t column)) \
    F(void *, to_arrow_schema, (void *options, void **types, const char **names, uint64_t count, struct ArrowSchema *out)) \
    F(void *, data_chunk_to_arrow, (void *options, void *chunk, struct ArrowArray *out)) \
    F(const char *, error_data_message, (void *error)) \
    F(void, destroy_error_data, (void **error)) \
    F(void *, vector_get_column_type, (void *vector)) \
    F(void *, vector_get_data, (void *vector)) \
    F(void, vector_ensure_validity_writable, (void *vector)) \
    F(uint64_t *, vector_get_validity, (void *vector)) \
    F(void, vector_assign_string_element_len, (void *vector, uint64_t row, const char *text, uint64_t size)) \
    F(int, list_vector_reserve, (void *vector, uint64_t count)) \
    F(int, list_vector_set_size, (void *vector, uint64_t count)) \
    F(void *, list_vector_get_child, (void *vector))
/* clang-format on */

typedef struct {
#define VOLLEY_DUCKDB_MEMBER(result, name, parameters) __typeof__(result parameters) *(name);
    VOLLEY_DUCKDB_FUNCTIONS(VOLLEY_DUCKDB_MEMBER)
} volley_duckdb_api;

extern volley_duckdb_api volley_duckdb;

#endif
