/* The callee that runs a C function on a batch, a group or a window's frame at a time. */
#ifndef VOLLEY_UDF_FRAMES_H
#define VOLLEY_UDF_FRAMES_H

#include "udf/pump.h"

typedef struct {
    volley_function function;
    int64_t preceding, following; /* of a window */
} volley_frame_call;

/* For any shape but streamed groups. Where results are joined to rows, the plan has one. Copies `call`. */
volley_status volley_frame_callee(const volley_frame_call *call, volley_callee *out, volley_error *err);

#endif
