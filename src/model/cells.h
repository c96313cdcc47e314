/* Reading the cells of an Arrow array or a matrix as numbers, or as category codes. */
#ifndef VOLLEY_MODEL_CELLS_H
#define VOLLEY_MODEL_CELLS_H

#include "arrow/type.h"
#include "model/categories.h"

/* The codes of cells that have no place among the categories. */
enum { VOLLEY_UNKNOWN_CODE = -1, VOLLEY_MISSING_CODE = -2 };

typedef struct {
    volley_type type;
    const struct ArrowArray *array; /* NULL in a matrix */
    const uint8_t *data;            /* the first cell, if cells are numbers of whole bytes */
    int64_t stride;
} volley_cells;

/* Which cells to read, at most VOLLEY_READ_ROWS: those that `places` lists, where -1 stands for a
 * missing value; or if that is NULL, `count` from `first` on. */
typedef struct {
    int64_t first;
    int count;
    const int64_t *places;
} volley_picks;

/* As volley_type_of, which does not know string views. They get the width of a view. */
volley_type volley_cell_type(const struct ArrowSchema *schema);

volley_cells volley_cells_of(const struct ArrowArray *array, volley_type type);

bool volley_is_number(volley_type type);

/* Nulls become NaN. Each value is rounded once. */
void volley_cells_to_doubles(const volley_cells *cells, volley_picks picks, double *out);
void volley_cells_to_floats(const volley_cells *cells, volley_picks picks, float *out);

/* For dictionary indices. Nulls become -1. */
void volley_cells_to_places(const volley_cells *cells, volley_picks picks, int64_t *out);

/* Numbers are never among categories that are text; strings need such categories. */
void volley_cells_to_codes(const volley_cells *cells, volley_picks picks, const volley_category_index *index,
                           int32_t *out);

/* Shows one cell in a message. */
void volley_cell_describe(const volley_cells *cells, int64_t place, char *out, size_t size);

#endif
