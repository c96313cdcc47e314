/* A NumPy column of Python strings, as the buffers of an Arrow dictionary array.
 *
 * Readers of Parquet and CSV make one object for each distinct string, so an object's address usually finds
 * its entry with no look at its text. A miss just adds an entry, which may repeat an earlier one. */
#include "python/model/model.h"

#include "arrow/array.h"
#include "base/buffer.h"

enum { MOST_SLOT_BITS = 14 };

typedef struct {
    const PyObject *object;
    int32_t entry; /* -1 for a missing value */
} slot;

typedef struct {
    volley_buffer offsets, text;
    int32_t count;
} dictionary;

/* False for what is neither text nor missing, and with an exception on failure. */
static bool add_entry(dictionary *entries, PyObject *object, int32_t *entry)
{
    *entry = -1;
    if (!PyUnicode_Check(object))
        return object == Py_None || (PyFloat_Check(object) && isnan(PyFloat_AS_DOUBLE(object)));
    Py_ssize_t size;
    const char *text = PyUnicode_AsUTF8AndSize(object, &size);
    if (!text) return false;
    int64_t end = (int64_t)entries->text.size + size;
    if (!volley_buffer_append(&entries->text, text, (size_t)size) ||
        !volley_buffer_append(&entries->offsets, &end, sizeof end)) {
        PyErr_NoMemory();
        return false;
    }
    *entry = entries->count++;
    return true;
}

static bool encode(const Py_buffer *view, dictionary *entries, uint8_t *validity, int32_t *indices)
{
    int bits = 2;
    while (bits < MOST_SLOT_BITS && (Py_ssize_t)1 << bits < view->shape[0]) bits++;
    slot *slots = calloc((size_t)1 << bits, sizeof *slots);
    int64_t start = 0;
    bool is_text = slots && volley_buffer_append(&entries->offsets, &start, sizeof start);
    if (!is_text) PyErr_NoMemory();

    for (Py_ssize_t row = 0; is_text && row < view->shape[0]; row++) {
        PyObject *object = *(PyObject *const *)((const char *)view->buf + row * view->strides[0]);
        slot *known = &slots[(uintptr_t)object * UINT64_C(0x9E3779B97F4A7C15) >> (64 - bits)];
        if (known->object != object) {
            known->object = object;
            is_text = add_entry(entries, object, &known->entry);
        }
        indices[row] = known->entry < 0 ? 0 : known->entry;
        if (known->entry < 0) volley_set_bit(validity, row, false);
    }
    free(slots);
    return is_text && entries->count;
}

PyObject *volley_py_encode_strings(PyObject *Py_UNUSED(module), PyObject *objects)
{
    Py_buffer view;
    if (PyObject_GetBuffer(objects, &view, PyBUF_RECORDS_RO) < 0) return NULL;
    PyObject *validity = NULL, *indices = NULL, *result = NULL;
    dictionary entries = {0};
    if (strcmp(view.format, "O") != 0 || view.ndim != 1 || view.shape[0] > INT32_MAX) goto done;

    validity = PyBytes_FromStringAndSize(NULL, view.shape[0] / 8 + 1);
    indices = PyBytes_FromStringAndSize(NULL, view.shape[0] * (Py_ssize_t)sizeof(int32_t));
    if (!validity || !indices) goto done;
    memset(PyBytes_AS_STRING(validity), 0xff, (size_t)PyBytes_GET_SIZE(validity));
    if (encode(&view, &entries, (uint8_t *)PyBytes_AS_STRING(validity),
               (int32_t *)PyBytes_AS_STRING(indices)))
        result =
            Py_BuildValue("OOy#y#", validity, indices, entries.offsets.data, (Py_ssize_t)entries.offsets.size,
                          entries.text.data, (Py_ssize_t)entries.text.size);
done:
    volley_buffer_reset(&entries.offsets);
    volley_buffer_reset(&entries.text);
    Py_XDECREF(validity);
    Py_XDECREF(indices);
    PyBuffer_Release(&view);
    return result || PyErr_Occurred() ? result : Py_NewRef(Py_None);
}
