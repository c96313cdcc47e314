/* Dates, timestamps and intervals, to and from the objects of Python's datetime module. */
#include "python/values/append.h"

#include <datetime.h>

int volley_import_datetime(void)
{
    if (!PyDateTimeAPI) PyDateTime_IMPORT;
    return PyDateTimeAPI ? 0 : -1;
}

bool volley_is_time(PyObject *value)
{
    return PyDate_Check(value) || PyDelta_Check(value);
}

typedef struct {
    int days, seconds, microseconds;
} time_parts;

static time_parts parts_of(int64_t time)
{
    int64_t rest = time % VOLLEY_DAY + (time % VOLLEY_DAY < 0 ? VOLLEY_DAY : 0);
    return (time_parts){(int)volley_floor_divide(time, VOLLEY_DAY), (int)(rest / VOLLEY_SECOND),
                        (int)(rest % VOLLEY_SECOND)};
}

/* Consumes `value`, and passes it through `class` unless that is None. */
static PyObject *as_class(PyObject *class, PyObject *value)
{
    if (value && class != Py_None) Py_SETREF(value, PyObject_CallOneArg(class, value));
    return value;
}

PyObject *volley_read_time(const volley_field *field, int64_t value)
{
    volley_dialect *dialect = field->dialect;
    if (field->type.kind == VOLLEY_TYPE_DATE) {
        volley_date date = volley_date_of_days((int32_t)value);
        return PyDate_FromDate(date.year, date.month, date.day);
    }
    int64_t wall = value;
    bool later = false;
    if (field->type.kind == VOLLEY_TYPE_TIMESTAMP) {
        wall = volley_zone_wall(&dialect->zone, value);
        later = volley_zone_instant(&dialect->zone, wall, false) != value;
        if (PyErr_Occurred()) return NULL;
    }
    time_parts time = parts_of(wall);
    if (field->type.kind == VOLLEY_TYPE_DURATION)
        return as_class(dialect->timedelta, PyDelta_FromDSU(time.days, time.seconds, time.microseconds));
    volley_date date = volley_date_of_days(time.days);
    return as_class(dialect->timestamp,
                    PyDateTime_FromDateAndTimeAndFold(date.year, date.month, date.day, time.seconds / 3600,
                                                      time.seconds / 60 % 60, time.seconds % 60,
                                                      time.microseconds, later));
}

int volley_write_wall_clock(const volley_field *field, volley_builder *out, int64_t wall, bool later)
{
    switch (field->type.kind) {
    case VOLLEY_TYPE_TIMESTAMP_NTZ: return volley_append_int64(out, wall);
    case VOLLEY_TYPE_TIMESTAMP: {
        int64_t instant = volley_zone_instant(&field->dialect->zone, wall, later);
        return PyErr_Occurred() ? -1 : volley_append_int64(out, instant);
    }
    case VOLLEY_TYPE_DATE: {
        int32_t *slot = volley_room(&out->values, sizeof *slot);
        if (!slot) return -1;
        *slot = (int32_t)volley_floor_divide(wall, VOLLEY_DAY);
        return volley_count_values(out, sizeof *slot, 1);
    }
    default: return 1;
    }
}

/* pandas' subclasses of datetime and timedelta count nanoseconds, which Spark cannot hold. */
static bool has_nanoseconds(PyObject *value, const char *attribute)
{
    PyObject *nanoseconds = PyObject_GetAttrString(value, attribute);
    bool some = nanoseconds && PyObject_IsTrue(nanoseconds) > 0;
    Py_XDECREF(nanoseconds);
    PyErr_Clear();
    return some;
}

static bool microseconds_in(PyObject *delta, int64_t *out)
{
    __int128 total =
        (__int128)PyDateTime_DELTA_GET_DAYS(delta) * VOLLEY_DAY +
        (PyDateTime_DELTA_GET_SECONDS(delta) * VOLLEY_SECOND + PyDateTime_DELTA_GET_MICROSECONDS(delta));
    *out = (int64_t)total;
    return *out == total && (PyDelta_CheckExact(delta) || !has_nanoseconds(delta, "nanoseconds"));
}

static int64_t midnight_of(PyObject *date)
{
    return VOLLEY_DAY * volley_days_of_date((volley_date){
                            PyDateTime_GET_YEAR(date), PyDateTime_GET_MONTH(date), PyDateTime_GET_DAY(date)});
}

/* These two return 1 if the value does not fit. */
static int write_datetime(const volley_field *field, volley_builder *out, PyObject *value)
{
    volley_type_kind kind = field->type.kind;
    if (kind != VOLLEY_TYPE_DATE && !PyDateTime_CheckExact(value) && has_nanoseconds(value, "nanosecond"))
        return 1;
    int seconds = (PyDateTime_DATE_GET_HOUR(value) * 60 + PyDateTime_DATE_GET_MINUTE(value)) * 60 +
                  PyDateTime_DATE_GET_SECOND(value);
    int64_t wall = midnight_of(value) + seconds * VOLLEY_SECOND + PyDateTime_DATE_GET_MICROSECOND(value);

    /* As timestamp_ntz, Spark keeps a row function's wall clock, and gives the others' in UTC. */
    bool rows = volley_is_for_rows(field->dialect);
    bool instant = kind == VOLLEY_TYPE_TIMESTAMP || (kind == VOLLEY_TYPE_TIMESTAMP_NTZ && !rows);
    if (instant && PyDateTime_DATE_GET_TZINFO(value) != Py_None) {
        PyObject *delta = PyObject_CallMethod(value, "utcoffset", NULL);
        if (!delta) return -1;
        int64_t offset;
        bool aware = PyDelta_Check(delta) && microseconds_in(delta, &offset);
        Py_DECREF(delta);
        if (aware) return volley_append_int64(out, wall - offset);
    }
    return volley_write_wall_clock(field, out, wall, PyDateTime_DATE_GET_FOLD(value));
}

static int write_object(const volley_field *field, volley_builder *out, PyObject *value)
{
    if (PyDateTime_Check(value)) return write_datetime(field, out, value);
    if (PyDate_Check(value)) return volley_write_wall_clock(field, out, midnight_of(value), false);
    int64_t length;
    if (field->type.kind == VOLLEY_TYPE_DURATION && PyDelta_Check(value) && microseconds_in(value, &length))
        return volley_append_int64(out, length);
    return 1;
}

int volley_write_time(const volley_field *field, volley_builder *out, PyObject *value)
{
    if (PyLong_CheckExact(value)) return volley_write_number(field, out, value);
    PyObject *time = PyUnicode_Check(value) ? PyObject_CallMethod((PyObject *)PyDateTimeAPI->DateTimeType,
                                                                  "fromisoformat", "O", value)
                                            : Py_NewRef(value);
    int result = time ? write_object(field, out, time) : 1;
    Py_XDECREF(time);
    return result > 0 ? volley_misfit(value) : result;
}
