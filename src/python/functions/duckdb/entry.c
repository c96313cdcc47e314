/* The whole of volley.duckdb_extension. DuckDB's Python package gives C code no handle on a database, but
 * loading an extension does. This one only passes it on to volley._native. */
#include <stdbool.h>

typedef struct {
    void (*set_error)(void *info, const char *message);
    void **(*get_database)(void *info);
} extension_access;

__attribute__((visibility("default"))) bool (*volley_on_load)(void *database);

__attribute__((visibility("default"))) bool volley_init_c_api(void *info, const extension_access *access)
{
    void **database = access->get_database(info);
    if (database && volley_on_load && volley_on_load(*database)) return true;
    access->set_error(info, "only Volley can load this extension");
    return false;
}
