#include "python/module.h"

PyObject *volley_py_error_class(volley_status status)
{
    static const char *const classes[] = {
        [VOLLEY_BAD_ARGUMENT] = "VolleyError",
        [VOLLEY_BAD_MODEL] = "ModelError",
        [VOLLEY_BAD_DATA] = "DataError",
        [VOLLEY_UNSUPPORTED] = "UnsupportedError",
        [VOLLEY_FUNCTION_FAILED] = "FunctionError",
        [VOLLEY_CANCELLED] = "CancelledError",
        [VOLLEY_NO_MEMORY] = "ResourceError",
        [VOLLEY_SYSTEM] = "ResourceError",
    };
    PyObject *errors = PyImport_ImportModule("volley.errors");
    PyObject *class = errors ? PyObject_GetAttrString(errors, classes[status]) : NULL;
    Py_XDECREF(errors);
    return class;
}

PyObject *volley_py_raise(volley_status status, const volley_error *err)
{
    PyObject *class = volley_py_error_class(status);
    /* PyErr_Format survives a message that was cut inside a character. */
    if (class) PyErr_Format(class, "%s", err->message);
    Py_XDECREF(class);
    return NULL;
}

static int add_submodule(PyObject *parent, const char *name, int (*fill)(PyObject *))
{
    char path[64];
    snprintf(path, sizeof path, "volley._native.%s", name);
    PyObject *module = PyImport_AddModule(path);
    if (!module || fill(module) < 0) return -1;
    return PyModule_AddObjectRef(parent, name, module);
}

static struct PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "volley._native", .m_size = -1};

PyMODINIT_FUNC PyInit__native(void)
{
    PyObject *module = PyModule_Create(&definition);
    if (!module) return NULL;
    if (add_submodule(module, "model", volley_py_add_model) < 0 ||
        add_submodule(module, "runtime", volley_py_add_runtime) < 0 ||
        add_submodule(module, "values", volley_py_add_values) < 0 ||
        add_submodule(module, "files", volley_py_add_files) < 0 ||
        add_submodule(module, "functions", volley_py_add_functions) < 0)
        Py_CLEAR(module);
    return module;
}
