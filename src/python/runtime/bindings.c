#include "python/module.h"

int volley_py_add_runtime(PyObject *module)
{
    return module ? 0 : -1;
}
