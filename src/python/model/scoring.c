/* Scores NumPy and Arrow data into a buffer of doubles that the caller made. */
#include "python/model/model.h"

#include "arrow/array.h"
#include "base/error.h"
#include "model/results/selection.h"

/* The arguments that the three functions share. */
typedef struct {
    volley_model *model;
    PyObject *data;
    int output, threads;
    Py_buffer scores;
    int64_t rows;
    volley_column_picks picks;
} request;

static bool parse_request(PyObject *arguments, request *call)
{
    *call = (request){0};
    if (!PyArg_ParseTuple(arguments, "O&Oiiw*|O&", volley_py_to_model, &call->model, &call->data,
                          &call->output, &call->threads, &call->scores, volley_py_to_picks, &call->picks))
        return false;
    int64_t width = volley_model_width(call->model, (volley_output)call->output);
    call->rows = width ? call->scores.len / (int64_t)sizeof(double) / width : 0;
    return true;
}

static PyObject *finish(request *call, volley_status status, const volley_error *err)
{
    PyBuffer_Release(&call->scores);
    if (PyErr_Occurred()) return NULL;
    return status ? volley_py_raise(status, err) : Py_NewRef(Py_None);
}

static volley_status expect_rows(const request *call, int64_t rows, volley_error *err)
{
    if (rows == call->rows) return VOLLEY_OK;
    return volley_fail(err, VOLLEY_BAD_DATA, "expected %lld rows, found %lld", (long long)call->rows,
                       (long long)rows);
}

int volley_py_to_picks(PyObject *object, void *picks)
{
    const char *bytes = PyBytes_AsString(object);
    if (!bytes) return 0;
    ((volley_column_picks *)picks)->columns = (const int32_t *)bytes;
    ((volley_column_picks *)picks)->count = PyBytes_GET_SIZE(object) / (int64_t)sizeof(int32_t);
    return 1;
}

/* Borrows a NumPy array of numbers, and gives Arrow's name for their type. A boolean is a byte. */
static const char *borrow_numbers(PyObject *array, int dimensions, Py_buffer *view)
{
    static const char buffer_codes[] = "dflqihbLQIHB?e";
    static const char arrow_codes[][2] = {"g", "f", "l", "l", "i", "s", "c",
                                          "L", "L", "I", "S", "C", "C", "e"};
    if (PyObject_GetBuffer(array, view, PyBUF_RECORDS_RO) < 0) return NULL;
    const char *code = view->format[0] && !view->format[1] ? strchr(buffer_codes, view->format[0]) : NULL;
    if (code && view->ndim == dimensions) return arrow_codes[code - buffer_codes];
    PyErr_Format(PyExc_TypeError, "expected aligned numbers in %d dimensions, found '%s' in %d", dimensions,
                 view->format, view->ndim);
    PyBuffer_Release(view);
    return NULL;
}

static volley_status run_matrix(const request *call, const volley_matrix *matrix, volley_error *err)
{
    volley_status status = expect_rows(call, matrix->rows, err);
    if (status) return status;
    PyThreadState *thread = PyEval_SaveThread();
    status = volley_model_score_matrix(call->model, matrix, (volley_output)call->output, call->threads,
                                       call->scores.buf, err);
    PyEval_RestoreThread(thread);
    return status;
}

static volley_status run_batch(const request *call, const struct ArrowSchema *schema,
                               const struct ArrowArray *batch, volley_error *err)
{
    volley_status status = expect_rows(call, batch->length, err);
    if (status) return status;
    volley_selection selection = {0};
    PyThreadState *thread = PyEval_SaveThread();
    status = volley_selection_init(&selection, call->model, schema, call->picks, err);
    if (!status)
        status = volley_selection_score(&selection, batch, (volley_output)call->output, call->threads,
                                        call->scores.buf, err);
    volley_selection_reset(&selection);
    PyEval_RestoreThread(thread);
    return status;
}

PyObject *volley_py_score_matrix(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    request call;
    if (!parse_request(arguments, &call)) return NULL;
    volley_error err;
    volley_status status = VOLLEY_OK;
    Py_buffer view;
    const char *format = borrow_numbers(call.data, 2, &view);
    if (format) {
        volley_matrix matrix = {view.buf,      format,          view.shape[0],
                                view.shape[1], view.strides[0], view.strides[1]};
        status = run_matrix(&call, &matrix, &err);
        PyBuffer_Release(&view);
    }
    return finish(&call, status, &err);
}

PyObject *volley_py_score_batch(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    request call;
    if (!parse_request(arguments, &call)) return NULL;
    volley_error err;
    volley_status status = VOLLEY_OK;
    struct ArrowSchema schema;
    struct ArrowArray batch;
    if (volley_py_import_array(call.data, &schema, &batch) == 0) {
        status = run_batch(&call, &schema, &batch, &err);
        volley_array_reset(&batch);
        volley_schema_reset(&schema);
    }
    return finish(&call, status, &err);
}

/* ---- A list of columns, as a struct array ---- */

typedef struct {
    struct ArrowSchema schema;
    struct ArrowArray array;
    Py_buffer view; /* if it came from NumPy */
    const void *buffers[2];
} column;

static int borrow_column(PyObject *object, column *column)
{
    if (!PyObject_CheckBuffer(object)) return volley_py_import_array(object, &column->schema, &column->array);
    column->schema = (struct ArrowSchema){.format = borrow_numbers(object, 1, &column->view), .name = ""};
    if (!column->schema.format) return -1;
    column->buffers[1] = column->view.buf;
    column->array =
        (struct ArrowArray){.length = column->view.shape[0], .n_buffers = 2, .buffers = column->buffers};
    return 0;
}

static volley_status run_columns(request *call, column *columns, int64_t count, volley_error *err)
{
    volley_status status = VOLLEY_OK;
    for (int64_t i = 0; !status && i < count; i++) status = expect_rows(call, columns[i].array.length, err);
    if (status) return status;

    const void *validity = NULL;
    struct ArrowSchema schema = {.format = "+s", .name = "", .n_children = count};
    struct ArrowArray batch = {
        .length = call->rows, .n_buffers = 1, .buffers = &validity, .n_children = count};
    schema.children = (struct ArrowSchema **)calloc((size_t)count + 1, sizeof *schema.children);
    batch.children = (struct ArrowArray **)calloc((size_t)count + 1, sizeof *batch.children);
    int64_t *gaps = calloc((size_t)count + 1, sizeof *gaps);
    call->picks.gaps = gaps;
    if (!schema.children || !batch.children || !gaps) status = volley_no_memory(err);
    for (int64_t i = 0; !status && i < count; i++) {
        const Py_buffer *view = &columns[i].view;
        if (view->obj) gaps[i] = view->strides[0] - view->itemsize;
        schema.children[i] = &columns[i].schema;
        batch.children[i] = &columns[i].array;
    }
    if (!status) status = run_batch(call, &schema, &batch, err);
    free((void *)schema.children);
    free((void *)batch.children);
    free(gaps);
    return status;
}

PyObject *volley_py_score_columns(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    request call;
    if (!parse_request(arguments, &call)) return NULL;
    volley_error err;
    Py_ssize_t count = PyList_Size(call.data), borrowed = 0;
    if (count < 0) return finish(&call, VOLLEY_OK, NULL);
    column *columns = calloc((size_t)count + 1, sizeof *columns);
    if (!columns) return finish(&call, volley_no_memory(&err), &err);

    while (borrowed < count && borrow_column(PyList_GET_ITEM(call.data, borrowed), &columns[borrowed]) == 0)
        borrowed++;
    volley_status status = borrowed == count ? run_columns(&call, columns, count, &err) : VOLLEY_OK;
    for (Py_ssize_t i = 0; i < borrowed; i++) {
        volley_array_reset(&columns[i].array);
        volley_schema_reset(&columns[i].schema);
        PyBuffer_Release(&columns[i].view);
    }
    free(columns);
    return finish(&call, status, &err);
}
