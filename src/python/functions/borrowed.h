/* Kernels whose row loop calls CPython's own C code: Unicode tables, codecs and digests.
 * They run with the GIL held, and fail with VOLLEY_FUNCTION_FAILED when they leave an exception set. */
#ifndef VOLLEY_PYTHON_FUNCTIONS_BORROWED_H
#define VOLLEY_PYTHON_FUNCTIONS_BORROWED_H

#include "python/module.h"

#include "functions/kernel.h"

/* Their volley_call.context is a Python function, their helper. The kernels of regular expressions are here
 * only because libvolley cannot depend on PCRE2: they take no helper. */
extern const volley_kernel volley_py_text_kernels[], volley_py_regex_kernels[];

/* volley_kernel_run, from any thread. An exception becomes the error's text. */
volley_status volley_py_kernel_run(const volley_kernel_job *job, const struct ArrowSchema *schema,
                                   const struct ArrowArray *arguments, struct ArrowArray *out,
                                   volley_error *err);

/* A string or binary argument, as str or bytes. */
PyObject *volley_py_arg(const volley_call *call, int index);

/* Adds a str to the result. Consumes `text`, which may be NULL. */
volley_status volley_py_put_taking(volley_call *call, PyObject *text);

#endif
