/* Values on their way between Arrow and users' Python functions. Include this first.
 *
 * Functions here return NULL or -1 with an exception set. */
#ifndef VOLLEY_PYTHON_VALUES_H
#define VOLLEY_PYTHON_VALUES_H

#include "python/module.h"

#define NPY_NO_DEPRECATED_API NPY_1_25_API_VERSION
#define PY_ARRAY_UNIQUE_SYMBOL volley_values_numpy
#ifndef VOLLEY_VALUES_IMPORTS_NUMPY
#define NO_IMPORT_ARRAY
#endif
#include <numpy/arrayobject.h>

#include "arrow/array.h"
#include "arrow/builder.h"
#include "arrow/cast_number.h"
#include "arrow/cast_time.h"

/* Spark shows the same value differently to each family of function. */
typedef enum {
    VOLLEY_STYLE_PICKLED_ROWS, /* a row function without useArrow */
    VOLLEY_STYLE_ARROW_ROWS,
    VOLLEY_STYLE_PANDAS,
    VOLLEY_STYLE_ARROW
} volley_style;

typedef struct {
    PyObject ob_base;
    volley_style style;
    int bytearrays; /* binary values are bytearray, not bytes */
    PyObject *decimal;
    PyObject *row, *timestamp, *timedelta; /* the classes that stand for these values, or None */
    volley_zone zone;                      /* whose state is a Python function */
} volley_dialect;

static inline bool volley_is_for_rows(const volley_dialect *dialect)
{
    return dialect->style <= VOLLEY_STYLE_ARROW_ROWS;
}

/* A type, ready for converting. All zeroes means empty. */
typedef struct volley_field {
    volley_type type;
    bool nullable;
    volley_dialect *dialect; /* borrowed */
    PyObject *names;         /* of the children, as a list */
    Py_ssize_t n_children;
    struct volley_field *children;
} volley_field;

int volley_field_init(volley_field *field, const struct ArrowSchema *schema, volley_dialect *dialect);
void volley_field_reset(volley_field *field);

static inline bool volley_holds_times(const volley_field *field)
{
    return field->type.kind >= VOLLEY_TYPE_DATE && field->type.kind <= VOLLEY_TYPE_DURATION;
}

typedef struct {
    PyObject ob_base;
    volley_field field; /* this one owns its dialect */
    struct ArrowArray array;
} volley_py_column;

typedef struct {
    PyObject ob_base;
    volley_field field; /* this one owns its dialect */
    PyObject *declared; /* has __arrow_c_schema__ */
    volley_layout layout;
    volley_builder rows;
} volley_py_builder;

typedef struct volley_formula volley_formula;

extern PyTypeObject volley_dialect_type, volley_column_type, volley_builder_type, volley_formula_type;
extern PyObject *volley_misfit_class;

/* ---- Arrow to Python ---- */

PyObject *volley_read_value(const volley_field *field, const struct ArrowArray *array, int64_t row);
PyObject *volley_read_time(const volley_field *field, int64_t value);
/* Replaces `count` objects, one or more, with rows that are not null. */
int volley_read_strings(const volley_field *field, const struct ArrowArray *array, int64_t start,
                        int64_t count, PyObject **out);

/* The dtype in which pandas holds these rows. It is object where float64 would alter an integer. */
PyArray_Descr *volley_numpy_type(const volley_field *field, const struct ArrowArray *array, int64_t start,
                                 int64_t count);

/* `out` is contiguous, and of the dtype that volley_numpy_type gave, or object. */
int volley_fill_numpy(const volley_field *field, const struct ArrowArray *array, int64_t start,
                      PyArrayObject *out);

/* datetime64 or timedelta64, in microseconds or nanoseconds. */
PyArray_Descr *volley_time_dtype(bool duration, bool nanoseconds);
bool volley_counts_nanoseconds(PyArray_Descr *type);

/* ---- Python to Arrow: each appends to `out`, or raises Misfit ---- */

int volley_write_value(const volley_field *field, volley_builder *out, PyObject *value);
int volley_write_items(const volley_field *field, volley_builder *out, PyObject *iterable);
int volley_write_numpy(const volley_field *field, volley_builder *out, PyArrayObject *array);
int volley_write_null(const volley_field *field, volley_builder *out);
int volley_write_bool(const volley_field *field, volley_builder *out, bool value);
int volley_write_integer(const volley_field *field, volley_builder *out, int64_t value);
int volley_write_real(const volley_field *field, volley_builder *out, double value);
int volley_write_number(const volley_field *field, volley_builder *out, PyObject *value);
int volley_write_bytes(const volley_field *field, volley_builder *out, PyObject *value);
int volley_write_time(const volley_field *field, volley_builder *out, PyObject *value);

/* `wall` has no zone. Returns 1, with no exception, if the field holds neither dates nor timestamps. */
int volley_write_wall_clock(const volley_field *field, volley_builder *out, int64_t wall, bool later);

/* Raises Misfit(value) in place of any ordinary exception. The second consumes `value`, which may be NULL. */
int volley_misfit(PyObject *value);
int volley_misfit_taking(PyObject *value);

int volley_import_numpy(void);
int volley_import_datetime(void);
bool volley_is_time(PyObject *value);

/* Appends the results of rows from `row` on. Returns `end`, or the first row that needs a real call. */
int64_t volley_formula_run(volley_formula *formula, int64_t row, int64_t end, volley_py_builder *results);

PyObject *volley_call_each(PyObject *module, PyObject *arguments);

#endif
