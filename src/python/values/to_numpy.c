/* Arrow rows as the NumPy array that pandas holds them in. It is always a copy, which the function may keep
 * or change. */
#include "python/values/values.h"

#include "arrow/bits.h"

static bool has_nulls(const struct ArrowArray *array, int64_t start, int64_t count)
{
    return array->null_count && array->buffers[0] &&
           volley_count_bits(array->buffers[0], array->offset + start, count) < count;
}

static bool holds_as_double(int64_t value)
{
    return volley_real_holds(sizeof(double), value);
}

/* With a day to spare, for the time zone. */
static bool holds_as_nanoseconds(int64_t value)
{
    const int64_t limit = INT64_MAX / 1000 - VOLLEY_DAY;
    return value > -limit && value < limit;
}

static inline bool all_int64(bool (*test)(int64_t), const struct ArrowArray *array, int64_t start,
                             int64_t count)
{
    const int64_t *values = array->buffers[1];
    for (int64_t i = start; i < start + count; i++)
        if (!test(values[array->offset + i]) && volley_is_valid(array, i)) return false;
    return true;
}

PyArray_Descr *volley_time_dtype(bool duration, bool nanoseconds)
{
    static const char *const names[2][2] = {{"M8[us]", "M8[ns]"}, {"m8[us]", "m8[ns]"}};
    static PyArray_Descr *types[2][2];
    PyArray_Descr **type = &types[duration][nanoseconds];
    if (!*type) {
        PyObject *name = PyUnicode_FromString(names[duration][nanoseconds]);
        if (name) PyArray_DescrConverter(name, type);
        Py_XDECREF(name);
    }
    Py_XINCREF(*type);
    return *type;
}

PyArray_Descr *volley_numpy_type(const volley_field *field, const struct ArrowArray *array, int64_t start,
                                 int64_t count)
{
    static const int integers[] = {[1] = NPY_INT8, [2] = NPY_INT16, [4] = NPY_INT32, [8] = NPY_INT64};
    int width = field->type.width, number = NPY_OBJECT;
    switch (field->type.kind) {
    case VOLLEY_TYPE_FLOAT: number = width == 8 ? NPY_FLOAT64 : NPY_FLOAT32; break;
    case VOLLEY_TYPE_BOOL: number = has_nulls(array, start, count) ? NPY_OBJECT : NPY_BOOL; break;
    case VOLLEY_TYPE_INT:
        if (!has_nulls(array, start, count))
            number = integers[width];
        else if (width < 8 || all_int64(holds_as_double, array, start, count))
            number = NPY_FLOAT64;
        break;
    case VOLLEY_TYPE_TIMESTAMP:
    case VOLLEY_TYPE_TIMESTAMP_NTZ:
    case VOLLEY_TYPE_DURATION:
        return volley_time_dtype(field->type.kind == VOLLEY_TYPE_DURATION,
                                 all_int64(holds_as_nanoseconds, array, start, count));
    default: break;
    }
    return PyArray_DescrFromType(number);
}

bool volley_counts_nanoseconds(PyArray_Descr *type)
{
    return ((PyArray_DatetimeDTypeMetaData *)PyDataType_C_METADATA(type))->meta.base == NPY_FR_ns;
}

/* Whose dtype is the same for any of its rows. */
static bool is_plain_number(const volley_field *field, const struct ArrowArray *array)
{
    return field->type.kind == VOLLEY_TYPE_FLOAT ||
           (field->type.kind == VOLLEY_TYPE_INT && !array->null_count);
}

static PyObject *view_of(PyArrayObject *whole, int64_t start, npy_intp length)
{
    PyArray_Descr *type = (PyArray_Descr *)Py_NewRef(PyArray_DESCR(whole));
    PyObject *view = PyArray_NewFromDescr(&PyArray_Type, type, 1, &length, NULL,
                                          PyArray_GETPTR1(whole, start), NPY_ARRAY_WRITEABLE, NULL);
    if (view && PyArray_SetBaseObject((PyArrayObject *)view, Py_NewRef(whole)) < 0) Py_CLEAR(view);
    return view;
}

/* As in Spark, the lists of a batch are views of one array. */
static int fill_views(const volley_field *field, const struct ArrowArray *array, int64_t start, int64_t count,
                      PyObject **out)
{
    int width = field->type.width;
    int64_t first = volley_offset_at(array, width, start);
    npy_intp length = volley_offset_at(array, width, start + count) - first;
    PyArray_Descr *type = volley_numpy_type(field->children, array->children[0], first, length);
    PyArrayObject *items = type ? (PyArrayObject *)PyArray_Empty(1, &length, type, false) : NULL;
    int result = items ? volley_fill_numpy(field->children, array->children[0], first, items) : -1;
    for (int64_t row = start; result == 0 && row < start + count; row++) {
        int64_t from = volley_offset_at(array, width, row), to = volley_offset_at(array, width, row + 1);
        PyObject *value =
            volley_is_valid(array, row) ? view_of(items, from - first, to - from) : Py_NewRef(Py_None);
        if (!value)
            result = -1;
        else
            Py_XSETREF(out[row - start], value);
    }
    Py_XDECREF(items);
    return result;
}

static int fill_objects(const volley_field *field, const struct ArrowArray *array, int64_t start,
                        int64_t count, PyObject **out)
{
    if (field->type.kind == VOLLEY_TYPE_STRING && !has_nulls(array, start, count))
        return volley_read_strings(field, array, start, count, out);
    if (field->type.kind == VOLLEY_TYPE_LIST && field->dialect->style == VOLLEY_STYLE_PANDAS &&
        is_plain_number(field->children, array->children[0]))
        return fill_views(field, array, start, count, out);
    for (int64_t i = 0; i < count; i++) {
        PyObject *value = volley_read_value(field, array, start + i);
        if (!value) return -1;
        Py_XSETREF(out[i], value);
    }
    return 0;
}

static int fill_times(const volley_field *field, const struct ArrowArray *array, int64_t start, int64_t count,
                      int64_t scale, int64_t *out)
{
    const int64_t *values = (const int64_t *)array->buffers[1] + array->offset + start;
    volley_zone *zone = &field->dialect->zone;
    bool zoned = field->type.kind == VOLLEY_TYPE_TIMESTAMP && zone->offset_at;
    for (int64_t i = 0; i < count; i++) {
        if (volley_is_valid(array, start + i))
            out[i] = (zoned ? volley_zone_wall(zone, values[i]) : values[i]) * scale;
        else
            out[i] = NPY_DATETIME_NAT;
    }
    return PyErr_Occurred() ? -1 : 0;
}

static void fill_numbers(volley_type type, const struct ArrowArray *array, int64_t start, PyArrayObject *out)
{
    int64_t count = PyArray_SIZE(out), first = array->offset + start;
    int width = (int)PyArray_ITEMSIZE(out);
    char *values = PyArray_DATA(out);
    if (type.kind == VOLLEY_TYPE_INT && PyArray_ISFLOAT(out)) {
        for (int64_t i = 0; i < count; i++)
            ((double *)values)[i] = (double)volley_load_integer(array->buffers[1], type.width, first + i);
    } else {
        memcpy(values, (const char *)array->buffers[1] + first * width, (size_t)(count * width));
    }
    if (!has_nulls(array, start, count)) return;
    for (int64_t i = 0; i < count; i++)
        if (!volley_bit(array->buffers[0], first + i)) volley_store_real(NAN, width, values + i * width);
}

int volley_fill_numpy(const volley_field *field, const struct ArrowArray *array, int64_t start,
                      PyArrayObject *out)
{
    int64_t count = PyArray_SIZE(out);
    if (count == 0) return 0;
    if (PyArray_ISOBJECT(out)) return fill_objects(field, array, start, count, PyArray_DATA(out));
    if (PyArray_ISDATETIME(out)) {
        int64_t scale = volley_counts_nanoseconds(PyArray_DESCR(out)) ? 1000 : 1;
        return fill_times(field, array, start, count, scale, PyArray_DATA(out));
    }
    if (PyArray_ISBOOL(out)) {
        npy_bool *flags = PyArray_DATA(out);
        for (int64_t i = 0; i < count; i++)
            flags[i] = volley_bit(array->buffers[1], array->offset + start + i);
    } else {
        fill_numbers(field->type, array, start, out);
    }
    return 0;
}
