/* The callee that hands each lane's tasks to a worker process. */
#ifndef VOLLEY_UDF_REMOTE_H
#define VOLLEY_UDF_REMOTE_H

#include "runtime/workers.h"
#include "udf/pump.h"

/* Copies `job`, the bytes that tell a worker what to run. */
volley_status volley_remote_callee(volley_workers *workers, const void *job, size_t size, volley_callee *out,
                                   volley_error *err);

#endif
