/* Numbers into a column of any type, if that keeps their value. */
#include "python/values/append.h"

#include <strings.h>

static int append_flag(volley_builder *out, bool value)
{
    return volley_append_bits(&out->values, out->length, 1, value) < 0 ? -1 : volley_count_rows(out, 1);
}

/* For the types that go by a number's text. Consumes `number`, which may be NULL. */
static int write_boxed(const volley_field *field, volley_builder *out, PyObject *number)
{
    int result = !number                                   ? -1
                 : field->type.kind == VOLLEY_TYPE_DECIMAL ? volley_write_number(field, out, number)
                 : field->type.kind == VOLLEY_TYPE_STRING  ? volley_write_bytes(field, out, number)
                                                           : volley_misfit(number);
    Py_XDECREF(number);
    return result;
}

/* Returns 1 unless the field is of a type that holds the value as it is. */
static inline int try_integer(const volley_field *field, volley_builder *out, int64_t value)
{
    int width = field->type.width;
    void *slot = volley_room(&out->values, sizeof value);
    if (!slot) return -1;
    bool stored = false;
    switch (field->type.kind) {
    case VOLLEY_TYPE_BOOL: return value == 0 || value == 1 ? append_flag(out, value) : 1;
    case VOLLEY_TYPE_INT: stored = volley_store_integer(value, width, slot); break;
    case VOLLEY_TYPE_FLOAT:
        stored = volley_real_holds(width, value) && volley_store_real((double)value, width, slot);
        break;
    default: break;
    }
    return stored ? volley_count_values(out, width, 1) : 1;
}

/* Spark reads integers from pandas and Arrow as days or microseconds. */
static int write_ticks(const volley_field *field, volley_builder *out, int64_t value)
{
    void *slot = volley_room(&out->values, sizeof value);
    if (!slot) return -1;
    if (volley_is_for_rows(field->dialect) || !volley_store_integer(value, field->type.width, slot))
        return volley_misfit_taking(PyLong_FromLongLong(value));
    return volley_count_values(out, field->type.width, 1);
}

int volley_write_integer(const volley_field *field, volley_builder *out, int64_t value)
{
    int result = try_integer(field, out, value);
    if (result <= 0) return result;
    if (volley_holds_times(field)) return write_ticks(field, out, value);
    return write_boxed(field, out, PyLong_FromLongLong(value));
}

int volley_write_bool(const volley_field *field, volley_builder *out, bool value)
{
    int result = try_integer(field, out, value);
    return result <= 0 ? result : write_boxed(field, out, PyBool_FromLong(value));
}

int volley_write_real(const volley_field *field, volley_builder *out, double value)
{
    if (isnan(value) && field->dialect->style == VOLLEY_STYLE_PANDAS) return volley_write_null(field, out);
    int result = 1;
    int64_t whole;
    if (field->type.kind == VOLLEY_TYPE_FLOAT) {
        void *slot = volley_room(&out->values, sizeof value);
        if (!slot) return -1;
        if (volley_store_real(value, field->type.width, slot))
            return volley_count_values(out, field->type.width, 1);
    } else if (volley_real_as_integer(value, &whole)) {
        result = try_integer(field, out, whole);
    }
    return result <= 0 ? result : write_boxed(field, out, PyFloat_FromDouble(value));
}

static bool is_decimal(const volley_field *field, PyObject *value)
{
    return PyObject_TypeCheck(value, (PyTypeObject *)field->dialect->decimal);
}

/* The text of `value`, which `*holder` keeps alive. NULL if it has a zero byte. */
static const char *text_of(PyObject *value, PyObject **holder)
{
    Py_ssize_t size;
    const char *text = (*holder = PyObject_Str(value)) ? PyUnicode_AsUTF8AndSize(*holder, &size) : NULL;
    return text && strlen(text) == (size_t)size ? text : NULL;
}

/* A float goes by its shortest text, so 2.345 rounds as it reads. */
static int write_decimal(const volley_field *field, volley_builder *out, PyObject *value)
{
    bool numeric = is_decimal(field, value) || PyFloat_Check(value) || PyLong_Check(value);
    if (!numeric && !PyUnicode_Check(value)) return volley_misfit(value);
    PyObject *holder = NULL;
    const char *text = PyBool_Check(value) ? (value == Py_True ? "1" : "0") : text_of(value, &holder);
    void *slot = text ? volley_room(&out->values, 16) : NULL;
    int result;
    if (slot && volley_decimal_from_text(text, field->type, slot))
        result = volley_count_values(out, 16, 1);
    else if (slot && numeric && field->dialect->style == VOLLEY_STYLE_PANDAS && strcmp(text, "NaN") == 0)
        result = volley_write_null(field, out);
    else
        result = volley_misfit(value);
    Py_XDECREF(holder);
    return result;
}

static int write_word(volley_builder *out, PyObject *value)
{
    PyObject *holder;
    const char *text = text_of(value, &holder);
    bool yes = text && strcasecmp(text, "true") == 0, no = text && strcasecmp(text, "false") == 0;
    Py_XDECREF(holder);
    return yes || no ? append_flag(out, yes) : volley_misfit(value);
}

static bool equals(PyObject *a, PyObject *b)
{
    return a && PyObject_RichCompareBool(a, b, Py_EQ) > 0;
}

/* A Decimal, or an integer past 64 bits. Only a Decimal may round, and only to a finite float. */
static int write_wide_number(const volley_field *field, volley_builder *out, PyObject *value)
{
    PyObject *nearest = PyNumber_Float(value), *whole = NULL;
    if (!nearest) return -1;
    double real = PyFloat_AS_DOUBLE(nearest);
    int result = -1;
    if (field->type.kind == VOLLEY_TYPE_FLOAT || isnan(real)) {
        if ((!PyLong_Check(value) && !isinf(real)) || equals(nearest, value))
            result = volley_write_real(field, out, real);
    } else if (fabs(real) <= 0x1p63) {
        whole = PyNumber_Long(value);
        if (equals(whole, value)) {
            long long integer = PyLong_AsLongLong(whole);
            if (!PyErr_Occurred()) result = volley_write_integer(field, out, integer);
        }
    }
    Py_XDECREF(whole);
    Py_DECREF(nearest);
    return result;
}

int volley_write_number(const volley_field *field, volley_builder *out, PyObject *value)
{
    if (field->type.kind == VOLLEY_TYPE_DECIMAL) return write_decimal(field, out, value);
    if (PyLong_Check(value)) {
        int overflow;
        long long whole = PyLong_AsLongLongAndOverflow(value, &overflow);
        if (!overflow) return volley_write_integer(field, out, whole);
    }
    if (PyUnicode_Check(value) && field->type.kind == VOLLEY_TYPE_BOOL) return write_word(out, value);
    PyObject *number =
        PyUnicode_Check(value) ? PyObject_CallOneArg(field->dialect->decimal, value) : Py_NewRef(value);
    bool wide = number && (PyLong_Check(number) || is_decimal(field, number));
    int result = wide ? write_wide_number(field, out, number) : -1;
    Py_XDECREF(number);
    return result < 0 ? volley_misfit(value) : 0;
}
