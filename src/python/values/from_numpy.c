/* A NumPy array, of one dimension or none, into a column of its declared type. */
#include "python/values/append.h"

typedef struct {
    PyArrayObject *array;
    const char *data;
    npy_intp count, stride;
    int width;
} elements;

static elements elements_of(PyArrayObject *array)
{
    return (elements){array, PyArray_DATA(array), PyArray_SIZE(array),
                      PyArray_NDIM(array) ? PyArray_STRIDE(array, 0) : 0, (int)PyArray_ITEMSIZE(array)};
}

static bool has_nan(const elements *in)
{
    int64_t nans = 0;
    if (in->width == 8)
        for (npy_intp i = 0; i < in->count; i++) nans |= isnan(((const double *)in->data)[i]);
    else
        for (npy_intp i = 0; i < in->count; i++) nans |= isnan(((const float *)in->data)[i]);
    return nans;
}

static bool has_same_bytes(const volley_field *field, const elements *in)
{
    if (in->width != field->type.width || in->stride != in->width) return false;
    if (field->type.kind == VOLLEY_TYPE_INT) return PyArray_ISSIGNED(in->array);
    return field->type.kind == VOLLEY_TYPE_FLOAT && PyArray_ISFLOAT(in->array) &&
           !(field->dialect->style == VOLLEY_STYLE_PANDAS && has_nan(in));
}

static int copy_bytes(volley_builder *out, const elements *in)
{
    size_t size = (size_t)(in->count * in->width);
    void *room = volley_room(&out->values, size);
    if (!room) return -1;
    memcpy(room, in->data, size);
    return volley_count_values(out, in->width, in->count);
}

static int write_tick(const volley_field *field, volley_builder *out, const elements *in, const char *item)
{
    int64_t tick = *(const int64_t *)item;
    if (tick == NPY_DATETIME_NAT) return volley_write_null(field, out);
    PyArray_Descr *type = PyArray_DESCR(in->array);
    bool nanoseconds = volley_counts_nanoseconds(type);
    int64_t time = nanoseconds ? volley_floor_divide(tick, 1000) : tick;
    int result = 1;
    if (!nanoseconds || tick % 1000 == 0 || field->type.kind == VOLLEY_TYPE_DATE) {
        /* Of the two times that a clock shows alike, Spark takes the later. */
        if (type->type_num == NPY_DATETIME)
            result = volley_write_wall_clock(field, out, time, true);
        else if (field->type.kind == VOLLEY_TYPE_DURATION)
            result = volley_append_int64(out, time);
    }
    return result <= 0 ? result
                       : volley_misfit_taking(PyArray_Scalar((void *)item, type, (PyObject *)in->array));
}

static int write_boxed(const volley_field *field, volley_builder *out, const elements *in, const char *item)
{
    if (Py_EnterRecursiveCall(" while converting a result")) return -1;
    PyObject *value = PyArray_GETITEM(in->array, item);
    int result = value ? volley_write_value(field, out, value) : -1;
    Py_XDECREF(value);
    Py_LeaveRecursiveCall();
    return result;
}

static int write_object(const volley_field *field, volley_builder *out, const elements *in, const char *item)
{
    PyObject *value = *(PyObject *const *)item;
    /* Only an array can lead back to itself. */
    if (!value || PyArray_Check(value)) return write_boxed(field, out, in, item);
    Py_INCREF(value);
    int result = volley_write_value(field, out, value);
    Py_DECREF(value);
    return result;
}

static inline bool is_ascii_string(PyObject *value)
{
    return value && PyUnicode_CheckExact(value) && PyUnicode_IS_COMPACT_ASCII(value);
}

/* What volley_write_value does with one, with none of its questions. */
static inline int write_ascii(volley_builder *out, PyObject *text)
{
    if (volley_append_bytes(&out->bytes, PyUnicode_DATA(text), (size_t)PyUnicode_GET_LENGTH(text)) < 0)
        return -1;
    return volley_append_offset(out, 8, (int64_t)out->bytes.size);
}

static int write_elements(const volley_field *field, volley_builder *out, const elements *in)
{
    if (has_same_bytes(field, in)) return copy_bytes(out, in);
    char kind = PyArray_DESCR(in->array)->kind;
    int result = 0;
    const char *item = in->data;
    bool is_text = kind == 'O' && field->type.kind == VOLLEY_TYPE_STRING && field->type.width == 8;
    for (npy_intp i = 0; result == 0 && i < in->count; i++, item += in->stride) {
        if (is_text && is_ascii_string(*(PyObject *const *)item)) {
            result = write_ascii(out, *(PyObject *const *)item);
            continue;
        }
        switch (kind) {
        case 'f': result = volley_write_real(field, out, volley_load_real(item, in->width, 0)); break;
        case 'i': result = volley_write_integer(field, out, volley_load_integer(item, in->width, 0)); break;
        case 'b': result = volley_write_bool(field, out, *item != 0); break;
        case 'O': result = write_object(field, out, in, item); break;
        case 'M':
        case 'm': result = write_tick(field, out, in, item); break;
        default: result = write_boxed(field, out, in, item); break;
        }
    }
    return result;
}

/* The dtype, among those that write_elements reads, that keeps the array's values. */
static PyArray_Descr *readable_type(PyArrayObject *array)
{
    int number = PyArray_TYPE(array);
    if (PyArray_ISDATETIME(array))
        return volley_time_dtype(number == NPY_TIMEDELTA, volley_counts_nanoseconds(PyArray_DESCR(array)));
    if (number == NPY_HALF || number == NPY_LONGDOUBLE) return PyArray_DescrFromType(NPY_DOUBLE);
    if (PyArray_ISUNSIGNED(array) && PyArray_ITEMSIZE(array) < 8) return PyArray_DescrFromType(NPY_INT64);
    if (PyArray_ISCOMPLEX(array)) return PyArray_DescrFromType(NPY_CDOUBLE);
    return PyArray_DescrFromType(PyArray_ISNUMBER(array) ? number : NPY_OBJECT);
}

int volley_write_numpy(const volley_field *field, volley_builder *out, PyArrayObject *array)
{
    PyArray_Descr *type = readable_type(array);
    int flags = NPY_ARRAY_ALIGNED | (PyArray_ISDATETIME(array) ? 0 : NPY_ARRAY_FORCECAST);
    PyObject *readable = type ? PyArray_FromArray(array, type, flags) : NULL;
    if (!readable) return volley_misfit((PyObject *)array);
    elements in = elements_of((PyArrayObject *)readable);
    int result = write_elements(field, out, &in);
    Py_DECREF(readable);
    return result;
}
