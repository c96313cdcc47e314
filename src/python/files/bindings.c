/* volley._native.files: the loops over the bytes and rows of files. None holds the GIL. */
#include "python/module.h"

#include "files/cells.h"
#include "files/dictionary.h"
#include "files/lines.h"
#include "files/plain_json.h"
#include "files/records.h"
#include "functions/shortest.h"

#define TEXT_CAPSULE "volley.text"

static int as_text(PyObject *bytes, void *out)
{
    char *data;
    Py_ssize_t size;
    if (PyBytes_AsStringAndSize(bytes, &data, &size) < 0) return 0;
    *(volley_text *)out = (volley_text){data, size};
    return 1;
}

static int as_scanner(PyObject *bytes, void *out)
{
    volley_text text;
    if (!as_text(bytes, &text)) return 0;
    *(volley_scanner *)out = (volley_scanner){text.data, text.data + text.size};
    return 1;
}

static int as_mark(PyObject *bytes, void *out)
{
    const char *data = PyBytes_AsString(bytes);
    if (data) *(char *)out = *data;
    return data != NULL;
}

static int as_flag(PyObject *object, void *out)
{
    *(bool *)out = object == Py_True;
    return 1;
}

static PyObject *survey(PyObject *Py_UNUSED(module), PyObject *bytes)
{
    volley_text text;
    if (!as_text(bytes, &text)) return NULL;
    PyThreadState *thread = PyEval_SaveThread();
    volley_survey found = volley_survey_text(text);
    PyEval_RestoreThread(thread);
    return Py_BuildValue("LN", (long long)found.line_ends, PyBool_FromLong(found.is_ascii));
}

static PyObject *split_lines(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    volley_text text;
    bool trims;
    Py_buffer offsets, bytes;
    if (!PyArg_ParseTuple(arguments, "O&O&w*w*", as_text, &text, as_flag, &trims, &offsets, &bytes))
        return NULL;
    PyThreadState *thread = PyEval_SaveThread();
    int64_t count = volley_split_lines(text, trims, offsets.buf, bytes.buf);
    PyEval_RestoreThread(thread);
    PyBuffer_Release(&offsets);
    PyBuffer_Release(&bytes);
    return PyLong_FromLongLong(count);
}

static PyObject *ends_in_quotes(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    volley_text text;
    char separator, quote;
    if (!PyArg_ParseTuple(arguments, "O&cc", as_text, &text, &separator, &quote)) return NULL;
    PyThreadState *thread = PyEval_SaveThread();
    bool is_open = volley_ends_in_quotes(text, separator, quote);
    PyEval_RestoreThread(thread);
    return PyBool_FromLong(is_open);
}

static PyObject *without_ignored(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    volley_text text;
    volley_csv_marks marks;
    if (!PyArg_ParseTuple(arguments, "O&ciipp", as_text, &text, &marks.separator, &marks.quote,
                          &marks.comment, &marks.trims_start, &marks.trims_end))
        return NULL;
    PyObject *kept = PyBytes_FromStringAndSize(NULL, text.size);
    if (!kept) return NULL;
    char *start = PyBytes_AS_STRING(kept);
    PyThreadState *thread = PyEval_SaveThread();
    char *end = volley_without_ignored(text, &marks, start);
    PyEval_RestoreThread(thread);
    return _PyBytes_Resize(&kept, end - start) < 0 ? NULL : kept;
}

static PyObject *is_plain_json(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    PyObject *texts, *wanted, *result = NULL;
    struct ArrowSchema schema = {0}, type = {0};
    struct ArrowArray records = {0};
    Py_buffer news = {0};
    if (PyArg_ParseTuple(arguments, "OO|w*", &texts, &wanted, &news) &&
        volley_py_import_schema(wanted, &type) == 0 &&
        volley_py_import_array(texts, &schema, &records) == 0) {
        volley_error err;
        bool is_plain;
        PyThreadState *thread = PyEval_SaveThread();
        volley_status status = volley_json_is_plain(&records, &type, news.buf, &is_plain, &err);
        PyEval_RestoreThread(thread);
        result = status ? volley_py_raise(status, &err) : PyBool_FromLong(is_plain);
    }
    PyBuffer_Release(&news);
    volley_array_reset(&records);
    volley_schema_reset(&schema);
    volley_schema_reset(&type);
    return result;
}

static PyObject *read_plain_cells(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    PyObject *texts, *wanted, *result = NULL;
    Py_buffer values;
    volley_cell_type cell = {0};
    if (!PyArg_ParseTuple(arguments, "OOO&O&w*", &texts, &wanted, as_scanner, &cell.zone, as_scanner,
                          &cell.folder, &values))
        return NULL;
    struct ArrowSchema schema = {0}, type = {0};
    struct ArrowArray cells = {0};
    if (volley_py_import_schema(wanted, &type) == 0 && volley_py_import_array(texts, &schema, &cells) == 0) {
        PyThreadState *thread = PyEval_SaveThread();
        cell.type = volley_type_of(&type);
        bool is_plain = volley_read_plain_cells(&cells, &cell, values.buf);
        PyEval_RestoreThread(thread);
        result = PyBool_FromLong(is_plain);
    }
    volley_array_reset(&cells);
    volley_schema_reset(&schema);
    volley_schema_reset(&type);
    PyBuffer_Release(&values);
    return result;
}

/* A buffer from `allocate`, lent in `view`. */
static PyObject *allocated(PyObject *allocate, int64_t size, Py_buffer *view)
{
    PyObject *buffer = PyObject_CallFunction(allocate, "L", (long long)size);
    if (buffer && PyObject_GetBuffer(buffer, view, PyBUF_WRITABLE) < 0) Py_CLEAR(buffer);
    return buffer;
}

static PyObject *expand_dictionary(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    PyObject *encoded, *allocate, *bytes = NULL, *result = NULL;
    struct ArrowSchema schema = {0};
    struct ArrowArray column = {0};
    if (!PyArg_ParseTuple(arguments, "OO", &encoded, &allocate) ||
        volley_py_import_array(encoded, &schema, &column) < 0)
        return NULL;
    volley_type words = volley_type_of(schema.dictionary);
    Py_buffer ends = {0}, text = {0};
    PyObject *offsets = allocated(allocate, (column.length + 1) * 8, &ends);
    if (!offsets) goto done;
    PyThreadState *thread = PyEval_SaveThread();
    bool succeeded = volley_expand_offsets(&column, words, ends.buf);
    PyEval_RestoreThread(thread);
    if (!succeeded) {
        PyErr_SetString(PyExc_OSError, "an index is outside its dictionary");
        goto done;
    }
    bytes = allocated(allocate, ((int64_t *)ends.buf)[column.length] + VOLLEY_EXPANSION_SLACK, &text);
    if (!bytes) goto done;
    thread = PyEval_SaveThread();
    succeeded = volley_expand_bytes(&column, words, ends.buf, text.buf);
    PyEval_RestoreThread(thread);
    result = succeeded ? PyTuple_Pack(2, offsets, bytes) : PyErr_NoMemory();
done:
    PyBuffer_Release(&ends);
    PyBuffer_Release(&text);
    Py_XDECREF(offsets);
    Py_XDECREF(bytes);
    volley_array_reset(&column);
    volley_schema_reset(&schema);
    return result;
}

static int as_csv_style(PyObject *tuple, volley_csv_style *csv)
{
    return PyArg_ParseTuple(tuple, "O&O&O&O&O&O&O&O&O&O&", as_text, &csv->separator, as_text, &csv->null,
                            as_text, &csv->empty, as_mark, &csv->quote, as_mark, &csv->escape, as_mark,
                            &csv->comment, as_flag, &csv->quotes_all, as_flag, &csv->trims_start, as_flag,
                            &csv->trims_end, as_flag, &csv->skips_blank_lines);
}

/* They point into `tuples`. Pass the result to PyMem_Free. */
static volley_column_style *column_styles(PyObject *tuples, int64_t count)
{
    volley_column_style *styles = PyMem_Calloc((size_t)count + 1, sizeof *styles);
    if (!styles) PyErr_NoMemory();
    for (int64_t i = 0; styles && i < count; i++) {
        PyObject *tuple = PyTuple_GetItem(tuples, i);
        volley_column_style *style = &styles[i];
        if (tuple && PyArg_ParseTuple(tuple, "O&O&O&O&", as_text, &style->name, as_text, &style->pattern,
                                      as_flag, &style->is_iso_date, as_flag, &style->is_spelled))
            continue;
        PyMem_Free(styles);
        styles = NULL;
    }
    return styles;
}

static void free_text(PyObject *capsule)
{
    free(PyCapsule_GetPointer(capsule, TEXT_CAPSULE));
}

/* The arguments of pyarrow's foreign_buffer. It consumes `text`. */
static PyObject *lend(volley_buffer *text)
{
    PyObject *owner = volley_buffer_reserve(text, 0) ? PyCapsule_New(text->data, TEXT_CAPSULE, free_text)
                                                     : PyErr_NoMemory();
    if (owner) return Py_BuildValue("NnN", PyLong_FromVoidPtr(text->data), (Py_ssize_t)text->size, owner);
    volley_buffer_reset(text);
    return NULL;
}

static bool find_clock(volley_scanner folder, volley_scanner zone, volley_clock *out)
{
    if (zone.at == zone.end || volley_clock_find(folder, zone, out)) return true;
    PyObject *class = volley_py_error_class(VOLLEY_BAD_DATA);
    if (class) PyErr_Format(class, "[INVALID_TIMEZONE] The time zone '%s' is unknown.", zone.at);
    Py_XDECREF(class);
    return false;
}

static PyObject *spell_records(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    PyObject *rows, *columns, *dialect, *result = NULL;
    volley_record_style style = {0};
    volley_csv_style csv;
    volley_scanner zone, folder;
    if (!PyArg_ParseTuple(arguments, "OOOO&O&O&O&", &rows, &columns, &dialect, as_flag, &style.keeps_nulls,
                          as_text, &style.ending, as_scanner, &zone, as_scanner, &folder) ||
        (dialect != Py_None && !as_csv_style(dialect, &csv)) || !find_clock(folder, zone, &style.clock))
        return NULL;
    style.csv = dialect == Py_None ? NULL : &csv;

    struct ArrowSchema schema = {0};
    struct ArrowArray batch = {0};
    if (volley_py_import_array(rows, &schema, &batch) < 0) return NULL;
    volley_column_style *styles = column_styles(columns, schema.n_children);
    if (styles) {
        volley_error err;
        volley_buffer text = {0};
        style.columns = styles;
        PyThreadState *thread = PyEval_SaveThread();
        volley_status status = volley_spell_records(&style, &schema, &batch, &text, &err);
        PyEval_RestoreThread(thread);
        result = status ? volley_py_raise(status, &err) : lend(&text);
    }
    PyMem_Free(styles);
    volley_array_reset(&batch);
    volley_schema_reset(&schema);
    return result;
}

static PyObject *java_text(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    double value;
    bool is_float;
    char text[VOLLEY_NUMBER_ROOM];
    if (!PyArg_ParseTuple(arguments, "dO&", &value, as_flag, &is_float)) return NULL;
    return PyUnicode_FromStringAndSize(text, volley_print_real(text, value, is_float) - text);
}

int volley_py_add_files(PyObject *module)
{
    static PyMethodDef methods[] = {{"survey", survey, METH_O, NULL},
                                    {"split_lines", split_lines, METH_VARARGS, NULL},
                                    {"ends_in_quotes", ends_in_quotes, METH_VARARGS, NULL},
                                    {"without_ignored", without_ignored, METH_VARARGS, NULL},
                                    {"is_plain_json", is_plain_json, METH_VARARGS, NULL},
                                    {"read_plain_cells", read_plain_cells, METH_VARARGS, NULL},
                                    {"expand_dictionary", expand_dictionary, METH_VARARGS, NULL},
                                    {"spell_records", spell_records, METH_VARARGS, NULL},
                                    {"java_text", java_text, METH_VARARGS, NULL},
                                    {0}};
    return PyModule_AddFunctions(module, methods);
}
