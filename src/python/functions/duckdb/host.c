#include "python/functions/duckdb/host.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>

#include "python/functions/duckdb/api.h"
#include "python/functions/duckdb/vectors.h"

volley_duckdb_api volley_duckdb;

struct volley_host {
    atomic_int references; /* its owner, and each function */
    pthread_rwlock_t lock; /* the options point into the connection, so reading them keeps it open */
    void *connection, *arrow_options;
};

typedef struct {
    volley_host *host;
    volley_kernel_job job;
} function;

static void release(volley_host *host)
{
    if (atomic_fetch_sub(&host->references, 1) > 1) return;
    pthread_rwlock_destroy(&host->lock);
    free(host);
}

static bool find_api(void *library)
{
    bool found = library;
#define FIND(result, name, parameters)                                                                       \
    found = found && (*(void **)&volley_duckdb.name = dlsym(library, "duckdb_" #name));
    VOLLEY_DUCKDB_FUNCTIONS(FIND)
    return found;
}

static void *connection_of_last_load;

static bool on_load(void *database)
{
    return !volley_duckdb.connect(database, &connection_of_last_load);
}

volley_host *volley_host_new(const char *duckdb_path, const char *extension_path, PyObject *load)
{
    static bool (**hook)(void *);
    if (!hook && find_api(dlopen(duckdb_path, RTLD_NOW | RTLD_NOLOAD))) {
        void *extension = dlopen(extension_path, RTLD_NOW);
        hook = extension ? dlsym(extension, "volley_on_load") : NULL;
    }
    if (!hook) {
        PyErr_Format(PyExc_ImportError, "cannot give DuckDB Volley's functions: %s", dlerror());
        return NULL;
    }
    *hook = on_load;
    PyObject *loaded = PyObject_CallNoArgs(load);
    *hook = NULL;
    volley_host *host = loaded ? calloc(1, sizeof *host) : NULL;
    if (host) {
        atomic_init(&host->references, 1);
        pthread_rwlock_init(&host->lock, NULL);
        host->connection = connection_of_last_load;
        connection_of_last_load = NULL;
        volley_duckdb.connection_get_arrow_options(host->connection, &host->arrow_options);
    } else if (loaded) {
        PyErr_NoMemory();
    }
    volley_duckdb.disconnect(&connection_of_last_load);
    Py_XDECREF(loaded);
    return host;
}

void volley_host_free(volley_host *host)
{
    pthread_rwlock_wrlock(&host->lock);
    volley_duckdb.destroy_arrow_options(&host->arrow_options);
    pthread_rwlock_unlock(&host->lock);
    volley_duckdb.disconnect(&host->connection);
    release(host);
}

static _Thread_local volley_query *query_being_planned;
static _Thread_local volley_funnel *funnel_being_planned;

void volley_host_bind_to(volley_query *query, volley_funnel *funnel)
{
    query_being_planned = query;
    funnel_being_planned = funnel;
}

static void *keep_owner(void *owner)
{
    volley_owner_keep(owner);
    return owner;
}

static void drop_owner(void *owner)
{
    volley_owner_drop(owner);
}

static void bind_owner(void *info, void *owner)
{
    volley_duckdb.scalar_function_set_bind_data(info, keep_owner(owner), drop_owner);
    volley_duckdb.scalar_function_set_bind_data_copy(info, keep_owner);
}

/* DuckDB looks for an interrupt only between chunks, and does not tell a function of one. */
static void bind_query(void *info)
{
    bind_owner(info, query_being_planned);
}

static void bind_funnel(void *info)
{
    bind_owner(info, funnel_being_planned);
}

static volley_status read_chunk(volley_host *host, void *chunk, struct ArrowSchema *schema,
                                struct ArrowArray *rows, volley_error *err)
{
    pthread_rwlock_rdlock(&host->lock);
    volley_status status = host->arrow_options
                               ? volley_duckdb_read(host->arrow_options, chunk, schema, rows, err)
                               : volley_fail(err, VOLLEY_CANCELLED, "the session was stopped");
    pthread_rwlock_unlock(&host->lock);
    return status;
}

static void pour(void *info, void *chunk, void *vector)
{
    const function *self = volley_duckdb.scalar_function_get_extra_info(info);
    volley_funnel *funnel = volley_duckdb.scalar_function_get_bind_data(info);
    struct ArrowSchema schema = {0};
    struct ArrowArray rows = {0};
    volley_error err;
    volley_status status = read_chunk(self->host, chunk, &schema, &rows, &err);
    if (!status) {
        memset(volley_duckdb.vector_get_data(vector), true, (size_t)rows.length);
        status = volley_funnel_pour(funnel, &schema, &rows, &err);
    }
    if (status) volley_duckdb.scalar_function_set_error(info, err.message);
    volley_schema_reset(&schema);
    volley_array_reset(&rows);
}

static void run(void *info, void *chunk, void *vector)
{
    const function *self = volley_duckdb.scalar_function_get_extra_info(info);
    const volley_query *query = volley_duckdb.scalar_function_get_bind_data(info);
    volley_kernel_job job = self->job;
    job.stop = query ? &query->stopped : NULL;
    struct ArrowSchema schema = {0};
    struct ArrowArray arguments = {0}, result = {0};
    volley_error err;
    volley_status status = read_chunk(self->host, chunk, &schema, &arguments, &err);
    if (!status)
        status = (job.context ? volley_py_kernel_run : volley_kernel_run)(&job, &schema, &arguments, &result,
                                                                          &err);
    if (!status) status = volley_duckdb_write(self->job.result, &result, vector, &err);
    if (status) volley_duckdb.scalar_function_set_error(info, err.message);
    volley_schema_reset(&schema);
    volley_array_reset(&arguments);
    volley_array_reset(&result);
}

static void free_function(void *self)
{
    release(((function *)self)->host);
    free(self);
}

/* A job with no kernel stands for pouring. */
static bool add_function(volley_host *host, const char *name, volley_kernel_job job)
{
    function *self = malloc(sizeof *self);
    if (!self) return false;
    *self = (function){host, job};
    atomic_fetch_add(&host->references, 1);

    void *scalar = volley_duckdb.create_scalar_function();
    void *any = volley_duckdb_type((volley_type){0}), *result_type = volley_duckdb_type(job.result);
    volley_duckdb.scalar_function_set_name(scalar, name);
    volley_duckdb.scalar_function_set_varargs(scalar, any);
    volley_duckdb.scalar_function_set_return_type(scalar, result_type);
    volley_duckdb.scalar_function_set_special_handling(scalar);
    volley_duckdb.scalar_function_set_extra_info(scalar, self, free_function);
    volley_duckdb.scalar_function_set_bind(scalar, job.kernel ? bind_query : bind_funnel);
    volley_duckdb.scalar_function_set_function(scalar, job.kernel ? run : pour);
    if (!job.kernel) volley_duckdb.scalar_function_set_volatile(scalar);
    bool added = !volley_duckdb.register_scalar_function(host->connection, scalar);
    volley_duckdb.destroy_scalar_function(&scalar);
    volley_duckdb.destroy_logical_type(&any);
    volley_duckdb.destroy_logical_type(&result_type);
    return added;
}

bool volley_host_add(volley_host *host, const char *name, const volley_kernel *kernel, volley_type result,
                     bool trying, PyObject *helper)
{
    return add_function(
        host, name,
        (volley_kernel_job){.kernel = kernel, .result = result, .trying = trying, .context = helper});
}

bool volley_host_add_pouring(volley_host *host, const char *name)
{
    return add_function(host, name, (volley_kernel_job){.result = {.kind = VOLLEY_TYPE_BOOL}});
}
