/* Just enough Arrow for these examples: columns of doubles with no nulls. A real program would use a library
 * such as nanoarrow. */
#include <stdlib.h>
#include <volley.h>

static inline void release_array(struct ArrowArray *array)
{
    for (int64_t i = 0; i < array->n_children; i++)
        if (array->children[i]->release) array->children[i]->release(array->children[i]);
    free(array->private_data);
    array->release = NULL;
}

/* Makes `array` a column, and gives its values to fill in; NULL if memory ran out. */
static inline double *new_doubles(struct ArrowArray *array, int64_t length)
{
    struct {
        const void *buffers[2];
        double values[];
    } *storage = calloc(1, sizeof *storage + (size_t)length * sizeof(double));
    if (!storage) return NULL;
    storage->buffers[1] = storage->values;
    *array = (struct ArrowArray){.length = length,
                                 .n_buffers = 2,
                                 .buffers = storage->buffers,
                                 .release = release_array,
                                 .private_data = storage};
    return storage->values;
}

/* Makes `batch` a struct of two such columns, unless memory ran out. */
static inline volley_status new_pairs(struct ArrowArray *batch, int64_t length, double *values[2])
{
    struct {
        const void *buffers[1];
        struct ArrowArray columns[2], *children[2];
    } *storage = calloc(1, sizeof *storage);
    if (!storage) return VOLLEY_NO_MEMORY;
    *batch = (struct ArrowArray){.length = length,
                                 .n_buffers = 1,
                                 .buffers = storage->buffers,
                                 .n_children = 2,
                                 .children = storage->children,
                                 .release = release_array,
                                 .private_data = storage};
    for (int i = 0; i < 2; i++) values[i] = new_doubles(storage->children[i] = &storage->columns[i], length);
    if (values[0] && values[1]) return VOLLEY_OK;
    batch->release(batch);
    return VOLLEY_NO_MEMORY;
}

static inline const double *doubles_of(const struct ArrowArray *batch, int64_t column)
{
    return (const double *)batch->children[column]->buffers[1] + batch->offset +
           batch->children[column]->offset;
}
