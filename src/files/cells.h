/* Cells of text as values, where all are in the usual form. Others need Java's full rules. */
#ifndef VOLLEY_FILES_CELLS_H
#define VOLLEY_FILES_CELLS_H

#include "functions/time/kernels.h"

typedef struct {
    volley_type type;
    volley_scanner zone, folder; /* of an instant that names no zone itself; the folder of zones */
} volley_cell_type;

/* Fills `values` from `cells`, an array of large strings; a null gives zero. False at the first cell that is
 * out of range, or not in its type's form:
 *   signed integer   digits, perhaps with a sign
 *   double, decimal  and perhaps a point; 15 digits at most, or 19 with none past the decimal's scale
 *   date             yyyy-MM-dd
 *   timestamp        what CAST takes, if it has a date; and no zone, for a wall time */
bool volley_read_plain_cells(const struct ArrowArray *cells, const volley_cell_type *wanted, void *values);

/* One such integer, of `width` bytes. */
bool volley_read_plain_integer(volley_text text, int width, int64_t *out);

#endif
