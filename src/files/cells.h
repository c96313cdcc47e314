/* Cells of text as numbers and dates, where all are in the usual form. Others need Java's full rules. */
#ifndef VOLLEY_FILES_CELLS_H
#define VOLLEY_FILES_CELLS_H

#include "functions/kernel.h"

/* Fills `values` from `cells`, an array of large strings; a null gives zero. `type` is a signed integer, a
 * double or a date. False at the first cell that is not digits with perhaps a sign, and for a double a point
 * and 15 digits at most; or that is no yyyy-MM-dd; or that is out of range. */
bool volley_read_plain_cells(const struct ArrowArray *cells, volley_type type, void *values);

#endif
