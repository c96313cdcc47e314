/* Feature transforms: arithmetic on one column at a time, between reading it and scoring it.
 *
 * The scorer has already turned the input into doubles, with NaN for a missing value and codes for
 * categories. A one-hot encoding stays one column of codes: see volley_feature. */
#ifndef VOLLEY_MODEL_FEATURES_TRANSFORM_H
#define VOLLEY_MODEL_FEATURES_TRANSFORM_H

#include "arrow/type.h"
#include "model/spec.h"

typedef struct volley_transform volley_transform;

/* Checks and reads `spec->transform`, which may be hostile, is not empty, is aligned to 8 bytes, and
 * outlives the result. The spec's inputs and columns are already checked. */
volley_status volley_transform_new(const volley_spec *spec, volley_transform **out, volley_error *err);

/* Given the type of each input's values, sets a mode for each column. Mode 0 says that the transform
 * leaves the column alone; any other is only handed back to volley_transform_apply. */
void volley_transform_bind(const volley_transform *transform, const volley_type *inputs, uint8_t *modes);

/* Rewrites `n` values in place. Threads call it at once. The scorer adds the input's name to an error. */
volley_status volley_transform_apply(const volley_transform *transform, int32_t column, uint8_t mode,
                                     double *values, int n, volley_error *err);

/* Freeing NULL is harmless. */
void volley_transform_free(volley_transform *transform);

#endif
