#define VOLLEY_VALUES_IMPORTS_NUMPY
#include "python/values/values.h"

PyObject *volley_misfit_class;

/* Put off until the first Dialect, so that importing the extension does not import NumPy. */
int volley_import_numpy(void)
{
    return PyArray_ImportNumPyAPI();
}

static PyMethodDef functions[] = {
    {"call_each", volley_call_each, METH_VARARGS, NULL},
    {0},
};

int volley_py_add_values(PyObject *module)
{
    volley_misfit_class = PyErr_NewException("volley._native.values.Misfit", NULL, NULL);
    bool failed = PyModule_AddObjectRef(module, "Misfit", volley_misfit_class) < 0 ||
                  PyModule_AddType(module, &volley_dialect_type) < 0 ||
                  PyModule_AddType(module, &volley_column_type) < 0 ||
                  PyModule_AddType(module, &volley_builder_type) < 0 ||
                  PyModule_AddType(module, &volley_formula_type) < 0 ||
                  PyModule_AddIntConstant(module, "PICKLED_ROWS", VOLLEY_STYLE_PICKLED_ROWS) < 0 ||
                  PyModule_AddIntConstant(module, "ARROW_ROWS", VOLLEY_STYLE_ARROW_ROWS) < 0 ||
                  PyModule_AddIntConstant(module, "PANDAS", VOLLEY_STYLE_PANDAS) < 0 ||
                  PyModule_AddIntConstant(module, "ARROW", VOLLEY_STYLE_ARROW) < 0;
    return failed ? -1 : PyModule_AddFunctions(module, functions);
}
