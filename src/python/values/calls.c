/* The loop that calls a function once for each row, group or window frame. */
#include "python/values/append.h"

#include "runtime/machine.h"

typedef struct {
    PyObject *function, *keywords; /* the names of the last arguments, or NULL */
    PyObject **sources;            /* for each argument, a Column or an iterator */
    PyObject **arguments;          /* with a spare slot in front, which vectorcall may use */
    Py_ssize_t n_arguments, n_positional;
    volley_py_builder *results;
    bool timed; /* reading the clock would double the cost of a row function's call */
    double seconds;
} call_loop;

static inline PyObject *next_argument(PyObject *source, int64_t row)
{
    if (Py_IS_TYPE(source, &volley_column_type)) {
        const volley_py_column *column = (const volley_py_column *)source;
        const struct ArrowArray *array = &column->array;
        volley_type type = column->field.type;
        if (type.kind == VOLLEY_TYPE_INT && volley_is_valid(array, row))
            return PyLong_FromLongLong(
                volley_load_integer(array->buffers[1], type.width, array->offset + row));
        return volley_read_value(&column->field, array, row);
    }
    PyObject *value = PyIter_Next(source);
    if (!value && !PyErr_Occurred()) PyErr_SetString(PyExc_IndexError, "an argument ran out of values");
    return value;
}

static inline int write_result(const volley_field *field, volley_builder *out, PyObject *value)
{
    if (PyLong_CheckExact(value) && field->type.kind == VOLLEY_TYPE_INT && field->type.width == 8) {
        int overflow;
        long long whole = PyLong_AsLongLongAndOverflow(value, &overflow);
        if (!overflow) return volley_append_int64(out, whole);
    }
    if (PyFloat_CheckExact(value)) return volley_write_real(field, out, PyFloat_AS_DOUBLE(value));
    if (PyUnicode_CheckExact(value) && field->type.kind == VOLLEY_TYPE_STRING)
        return volley_write_bytes(field, out, value);
    return volley_write_value(field, out, value);
}

static inline int call_once(call_loop *loop, int64_t row)
{
    Py_ssize_t ready = 0;
    for (; ready < loop->n_arguments; ready++) {
        loop->arguments[ready] = next_argument(loop->sources[ready], row);
        if (!loop->arguments[ready]) break;
    }
    PyObject *value = NULL;
    if (ready == loop->n_arguments) {
        if (loop->timed) loop->seconds -= volley_now();
        value =
            PyObject_Vectorcall(loop->function, loop->arguments,
                                (size_t)loop->n_positional | PY_VECTORCALL_ARGUMENTS_OFFSET, loop->keywords);
        if (loop->timed) loop->seconds += volley_now();
    }
    for (Py_ssize_t i = 0; i < ready; i++) Py_DECREF(loop->arguments[i]);
    if (!value) return -1;
    int result = write_result(&loop->results->field, &loop->results->rows, value);
    Py_DECREF(value);
    return result;
}

static bool can_supply(PyObject *source, Py_ssize_t count)
{
    if (Py_IS_TYPE(source, &volley_column_type)) return ((volley_py_column *)source)->array.length >= count;
    return PyIter_Check(source);
}

PyObject *volley_call_each(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    call_loop loop = {0};
    PyObject *sources, *formula = Py_None;
    Py_ssize_t count;
    if (!PyArg_ParseTuple(arguments, "OO!O!nO!|O", &loop.function, &PyTuple_Type, &sources, &PyTuple_Type,
                          &loop.keywords, &count, &volley_builder_type, &loop.results, &formula))
        return NULL;
    loop.sources = PySequence_Fast_ITEMS(sources);
    loop.n_arguments = PyTuple_GET_SIZE(sources);
    loop.n_positional = loop.n_arguments - PyTuple_GET_SIZE(loop.keywords);
    loop.timed = !volley_is_for_rows(loop.results->field.dialect);
    if (loop.n_positional < 0) return PyErr_Format(PyExc_ValueError, "more keywords than arguments");
    if (loop.n_positional == loop.n_arguments) loop.keywords = NULL;
    for (Py_ssize_t i = 0; i < loop.n_arguments; i++)
        if (!can_supply(loop.sources[i], count))
            return PyErr_Format(PyExc_ValueError, "argument %zd cannot supply %zd values", i, count);

    if (volley_builder_reserve(&loop.results->rows, count, NULL)) return PyErr_NoMemory();
    PyObject **slots = PyMem_Calloc((size_t)loop.n_arguments + 1, sizeof *slots);
    if (!slots) return PyErr_NoMemory();
    loop.arguments = slots + 1;
    double began = volley_now();
    int result = 0;
    bool has_formula = Py_IS_TYPE(formula, &volley_formula_type);
    for (int64_t row = 0; result == 0 && row < count; row++) {
        if (has_formula) row = volley_formula_run((volley_formula *)formula, row, count, loop.results);
        if (row < count) result = row < 0 ? -1 : call_once(&loop, row);
    }
    PyMem_Free(slots);
    return result < 0 ? NULL : PyFloat_FromDouble(loop.timed ? loop.seconds : volley_now() - began);
}
