#include "python/module.h"

int volley_py_add_values(PyObject *module)
{
    return module ? 0 : -1;
}
