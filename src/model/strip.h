/* A few neighbouring columns of a matrix that is kept row by row, turned to lie column by column. Reading
 * them one at a time would fetch each cache line once for every value in it. */
#ifndef VOLLEY_MODEL_STRIP_H
#define VOLLEY_MODEL_STRIP_H

#include "model/engine.h"

enum {
    VOLLEY_STRIP_BYTES = 64,                   /* of each row */
    VOLLEY_STRIP_PITCH = VOLLEY_READ_ROWS + 16 /* cells; a power of two would crowd a few sets of the cache */
};

typedef struct {
    int64_t first_column, end_column; /* equal while it holds none */
    _Alignas(VOLLEY_STRIP_BYTES) uint8_t cells[VOLLEY_STRIP_BYTES * VOLLEY_STRIP_PITCH];
} volley_strip;

/* The first `n` cells of a column, of `width` bytes, with no gaps; NULL if the matrix does not suit. It must
 * be the same one until the strip is emptied. */
const uint8_t *volley_strip_column(volley_strip *strip, const volley_matrix *matrix, int width, int n,
                                   int64_t column);

#endif
