/* Runs a C function in each UDF shape over a stream of (shop, price) rows, and prints the last column.
 *
 *     cc udf_shapes.c $(pkg-config --cflags --libs volley) -o udf_shapes */
#include <errno.h>
#include <stdio.h>

#include "arrays.h"

/* ---- The input: one batch ---- */

static void release_schema(struct ArrowSchema *schema)
{
    schema->release = NULL;
}

static struct ArrowSchema shop = {.format = "g", .name = "shop", .release = release_schema};
static struct ArrowSchema price = {.format = "g", .name = "price", .release = release_schema};
static struct ArrowSchema *fields[] = {&shop, &price};
static const struct ArrowSchema sale = {
    .format = "+s", .n_children = 2, .children = fields, .release = release_schema};

static int get_schema(struct ArrowArrayStream *stream, struct ArrowSchema *out)
{
    (void)stream;
    *out = sale;
    return 0;
}

static int get_next(struct ArrowArrayStream *stream, struct ArrowArray *out)
{
    double *values[2];
    out->release = NULL;
    if (stream->private_data) return 0;
    stream->private_data = fields; /* anything but NULL: the batch has been given */
    if (new_pairs(out, 5, values)) return ENOMEM;
    for (int row = 0; row < 5; row++) values[0][row] = row % 2, values[1][row] = 10 * (row + 1);
    return 0;
}

static const char *get_last_error(struct ArrowArrayStream *stream)
{
    (void)stream;
    return "out of memory";
}

static void release_stream(struct ArrowArrayStream *stream)
{
    stream->release = NULL;
}

static const struct ArrowArrayStream sales = {get_schema, get_next, get_last_error, release_stream, NULL};

/* ---- The functions ---- */

static volley_status discounted(void *rate, const struct ArrowSchema *schema, const struct ArrowArray *batch,
                                struct ArrowArray *result, volley_error *err)
{
    (void)schema, (void)err;
    double *values = new_doubles(result, batch->length);
    for (int64_t row = 0; values && row < batch->length; row++)
        values[row] = doubles_of(batch, 1)[row] * (1 - *(double *)rate);
    return values ? VOLLEY_OK : VOLLEY_NO_MEMORY;
}

static volley_status total(void *state, const struct ArrowSchema *schema, const struct ArrowArray *batch,
                           struct ArrowArray *result, volley_error *err)
{
    (void)state, (void)schema, (void)err;
    double *sum = new_doubles(result, 1);
    for (int64_t row = 0; sum && row < batch->length; row++) *sum += doubles_of(batch, 1)[row];
    return sum ? VOLLEY_OK : VOLLEY_NO_MEMORY;
}

static volley_status last_sale(void *state, const struct ArrowSchema *schema, const struct ArrowArray *batch,
                               struct ArrowArray *result, volley_error *err)
{
    (void)state, (void)schema, (void)err;
    double *values[2];
    volley_status status = new_pairs(result, 1, values);
    for (int i = 0; !status && i < 2; i++) *values[i] = doubles_of(batch, i)[batch->length - 1];
    return status;
}

static volley_status count_both(void *state, const struct ArrowSchema *schemas,
                                const struct ArrowArray *sides, struct ArrowArray *result, volley_error *err)
{
    (void)state, (void)schemas, (void)err;
    double *values[2];
    volley_status status = new_pairs(result, 1, values);
    if (status) return status;
    *values[0] = doubles_of(&sides[sides[0].length == 0], 0)[0];
    *values[1] = (double)(sides[0].length + sides[1].length);
    return VOLLEY_OK;
}

/* ---- Running them ---- */

static struct ArrowArrayStream out;
static volley_error err;

static void print(const char *shape, volley_status status)
{
    struct ArrowArray batch;
    int code = 0;
    printf("%s:", shape);
    for (; !status && !(code = out.get_next(&out, &batch)) && batch.release; batch.release(&batch))
        for (int64_t row = 0; row < batch.length; row++)
            printf(" %g", doubles_of(&batch, batch.n_children - 1)[row]);
    printf("\n");
    if (status || code) {
        fprintf(stderr, "%s\n", status ? err.message : out.get_last_error(&out));
        exit(1);
    }
    out.release(&out);
}

int main(void)
{
    double rate = 0.5;
    const int64_t by_shop[] = {0};
    volley_udf discount = {.name = "discounted", .function = {discounted, &rate}, .result = &price};
    volley_udf last = {
        .name = "last_sale", .function = {last_sale, NULL}, .result = &sale, .keys = by_shop, .n_keys = 1};
    volley_udf count = {
        .name = "count", .function = {count_both, NULL}, .result = &sale, .keys = by_shop, .n_keys = 1};
    volley_udf sum = {
        .name = "total", .function = {total, NULL}, .result = &price, .keys = by_shop, .n_keys = 1};
    struct ArrowArrayStream inputs[] = {sales, sales, sales, sales, sales, sales, sales};

    print("scalar", volley_udf_scalar(&discount, &inputs[0], &out, &err));
    print("map", volley_udf_map(&last, &inputs[1], &out, &err));
    print("grouped map", volley_udf_grouped_map(&last, &inputs[2], &out, &err));
    print("cogroup", volley_udf_cogroup(&count, &inputs[3], &inputs[4], &out, &err));
    print("aggregate", volley_udf_aggregate(&sum, &inputs[5], &out, &err));
    print("window", volley_udf_window(&sum, 1, 0, &inputs[6], &out, &err));
}
