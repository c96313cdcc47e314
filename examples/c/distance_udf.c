/* A scalar UDF: the distance of the point (x, y) from the origin.
 *
 *     cc -shared -fPIC distance_udf.c $(pkg-config --cflags volley) -lm -o distance_udf.so
 *
 *     distance = volley.c_udf("distance_udf.so", "distance", "double")
 *     points.select(distance("x", "y")) */
#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <volley.h>

/* One allocation holds all that a result points to. The validity bits follow the values. */
typedef struct {
    const void *buffers[2];
    double values[];
} doubles;

static void release_doubles(struct ArrowArray *array)
{
    free(array->private_data);
    array->release = NULL;
}

/* A batch and its columns may both be slices, so both offsets count. */
static bool read_double(const struct ArrowArray *batch, int argument, int64_t row, double *value)
{
    const struct ArrowArray *column = batch->children[argument];
    const uint8_t *validity = column->buffers[0];
    int64_t at = batch->offset + column->offset + row;
    *value = ((const double *)column->buffers[1])[at];
    return !validity || (validity[at / 8] >> (at % 8) & 1);
}

VOLLEY_API volley_function_call distance;

volley_status distance(void *state, const struct ArrowSchema *schema, const struct ArrowArray *batch,
                       struct ArrowArray *result, volley_error *err)
{
    (void)state;
    if (schema->n_children != 2 || strcmp(schema->children[0]->format, "g") != 0 ||
        strcmp(schema->children[1]->format, "g") != 0) {
        (void)snprintf(err->message, sizeof err->message, "expected two columns of doubles");
        return VOLLEY_BAD_DATA;
    }
    size_t rows = (size_t)batch->length;
    doubles *made = calloc(1, sizeof *made + rows * sizeof(double) + rows / 8 + 1);
    if (!made) return VOLLEY_NO_MEMORY;
    uint8_t *validity = (uint8_t *)(made->values + rows);

    int64_t nulls = 0;
    for (int64_t row = 0; row < batch->length; row++) {
        double x, y;
        if (read_double(batch, 0, row, &x) && read_double(batch, 1, row, &y)) {
            made->values[row] = sqrt(x * x + y * y);
            validity[row / 8] |= (uint8_t)(1U << (row % 8));
        } else {
            nulls++;
        }
    }
    made->buffers[0] = validity;
    made->buffers[1] = made->values;
    *result = (struct ArrowArray){
        .length = batch->length,
        .null_count = nulls,
        .n_buffers = 2,
        .buffers = made->buffers,
        .release = release_doubles,
        .private_data = made,
    };
    return VOLLEY_OK;
}
