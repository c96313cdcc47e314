/* The inside of a model. */
#ifndef VOLLEY_MODEL_MODEL_H
#define VOLLEY_MODEL_MODEL_H

#include "base/buffer.h"
#include "model/categories.h"
#include "model/engine.h"
#include "model/features/transform.h"

struct volley_model {
    volley_buffer bytes; /* for transport; the spec's arrays point into them */
    volley_spec spec;
    volley_arena arena;
    volley_category_index *indexes;         /* for each column */
    const volley_values **input_categories; /* for each input; may be NULL */
    volley_transform *transform;            /* may be NULL */
    volley_engines engines;
};

/* Refuses whatever could make scoring read out of bounds or loop. */
volley_status volley_spec_check(const volley_spec *spec, volley_error *err);

bool volley_is_transport(const void *bytes, size_t size);

/* The spec's counts must not be negative. */
volley_status volley_spec_write(const volley_spec *spec, volley_buffer *bytes, volley_error *err);

/* `spec` points into `bytes`, which are aligned to 8, and into `arena`. It is not yet checked. */
volley_status volley_spec_read(const volley_buffer *bytes, volley_arena *arena, volley_spec *spec,
                               volley_error *err);

/* Turns `n` rows of sums, which it overwrites, into `output`. */
void volley_answer(const volley_spec *spec, volley_output output, double *sums, int n, double *scores);

#endif
