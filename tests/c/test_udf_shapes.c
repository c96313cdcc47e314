/* The UDF shapes and the pools under them. `make test-threads` runs this under ThreadSanitizer. */
#include "arrow/array.h"
#include "arrow/schema.h"
#include "arrow/stream.h"
#include "base/error.h"
#include "check.h"
#include "runtime/funnel.h"
#include "runtime/spool.h"
#include "runtime/threads.h"

enum { ROWS = 20000, KEYS = 7, SOURCE_BATCH = 333 };

static struct ArrowSchema pairs, number; /* struct<key: int64, value: int64>, and int64 */
static const int64_t by_key[] = {0};

static int64_t *make_numbers(struct ArrowArray *array, int64_t length)
{
    int64_t *values = calloc((size_t)length + 1, sizeof *values);
    CHECK(values && !volley_array_init(array, length, 2, 0, NULL));
    array->buffers[1] = values;
    return values;
}

static void make_pairs(struct ArrowArray *batch, int64_t length, int64_t *columns[2])
{
    CHECK(!volley_array_init(batch, length, 1, 2, NULL));
    for (int i = 0; i < 2; i++) columns[i] = make_numbers(batch->children[i], length);
}

static const int64_t *column(const struct ArrowArray *batch, int index)
{
    return (const int64_t *)batch->children[index]->buffers[1] + batch->children[index]->offset;
}

/* ---- A source whose row i is (i % keys, i) ---- */

typedef struct {
    int64_t next, rows, keys;
} counter;

static volley_status count_on(void *state, struct ArrowArray *out, volley_error *err)
{
    (void)err;
    counter *from = state;
    int64_t length = from->rows - from->next < SOURCE_BATCH ? from->rows - from->next : SOURCE_BATCH,
            *columns[2];
    if (length) make_pairs(out, length, columns);
    for (int64_t i = 0; i < length; i++, from->next++) {
        columns[0][i] = from->next % from->keys;
        columns[1][i] = from->next;
    }
    return VOLLEY_OK;
}

static struct ArrowArrayStream counting(int64_t rows, int64_t keys)
{
    counter *from = malloc(sizeof *from);
    CHECK(from);
    *from = (counter){0, rows, keys};
    struct ArrowArrayStream stream;
    CHECK(!volley_stream_init(&stream, &pairs, (volley_source){count_on, free, from}, NULL));
    return stream;
}

/* Reads and releases a stream, keeping its last column. Gives the number of rows. */
static int64_t drain(struct ArrowArrayStream *stream, int64_t values[ROWS])
{
    int64_t rows = 0;
    for (struct ArrowArray batch;; volley_array_reset(&batch)) {
        CHECK(stream->get_next(stream, &batch) == 0);
        if (!batch.release) break;
        CHECK(rows + batch.length <= ROWS);
        for (int64_t i = 0; i < batch.length; i++)
            values[rows++] = column(&batch, (int)batch.n_children - 1)[batch.offset + i];
    }
    volley_stream_reset(stream);
    return rows;
}

/* ---- Functions ---- */

#define FUNCTION(name)                                                                                       \
    static volley_status name(__attribute__((unused)) void *state,                                           \
                              __attribute__((unused)) const struct ArrowSchema *schema,                      \
                              const struct ArrowArray *batch, struct ArrowArray *result,                     \
                              __attribute__((unused)) volley_error *err)

FUNCTION(twice)
{
    if (state && column(batch, 1)[batch->length - 1] >= *(int64_t *)state)
        return volley_fail(err, VOLLEY_BAD_DATA, "too large");
    int64_t *values = make_numbers(result, batch->length);
    for (int64_t i = 0; i < batch->length; i++) values[i] = 2 * column(batch, 1)[i];
    return VOLLEY_OK;
}

FUNCTION(total)
{
    int64_t *sum = make_numbers(result, 1);
    for (int64_t i = 0; i < batch->length; i++) *sum += column(batch, 1)[i];
    return VOLLEY_OK;
}

FUNCTION(last_row)
{
    int64_t *columns[2];
    make_pairs(result, 1, columns);
    for (int i = 0; i < 2; i++) *columns[i] = column(batch, i)[batch->length - 1];
    return VOLLEY_OK;
}

FUNCTION(size_difference)
{
    int64_t *columns[2];
    make_pairs(result, 1, columns);
    *columns[1] = batch[0].length - batch[1].length;
    return VOLLEY_OK;
}

static volley_udf udf_of(volley_function_call *call, const struct ArrowSchema *result)
{
    /* So little memory that groups are merged from disk. */
    return (volley_udf){
        "f", {call, NULL}, result, by_key, 1, .threads = 4, .batch_rows = 100, .memory_bytes = 400000};
}

/* ---- Tests ---- */

static volley_error err;
static int64_t found[ROWS];

static void chained_scalars_keep_the_order(void)
{
    volley_udf udf = udf_of(twice, &number);
    struct ArrowArrayStream input = counting(ROWS, KEYS), middle, out;
    CHECK_OK(volley_udf_scalar(&udf, &input, &middle, &err));
    CHECK_OK(volley_udf_scalar(&udf, &middle, &out, &err));
    CHECK(drain(&out, found) == ROWS);
    for (int64_t i = 0; i < ROWS; i++) CHECK(found[i] == 2 * i);
}

static void a_map_sees_batches_of_at_most_the_size_asked_for(void)
{
    volley_udf udf = udf_of(last_row, &pairs);
    struct ArrowArrayStream input = counting(ROWS, KEYS), out;
    CHECK_OK(volley_udf_map(&udf, &input, &out, &err));
    int64_t calls = drain(&out, found);
    CHECK(calls > 0 && found[calls - 1] == ROWS - 1);
    for (int64_t i = 1; i < calls; i++) CHECK(found[i] > found[i - 1] && found[i] - found[i - 1] <= 100);
}

static void groups_come_whole_and_in_order(void)
{
    volley_udf udf = udf_of(last_row, &pairs);
    struct ArrowArrayStream input = counting(ROWS, KEYS), out;
    CHECK_OK(volley_udf_grouped_map(&udf, &input, &out, &err));
    CHECK(drain(&out, found) == KEYS);
    for (int64_t key = 0; key < KEYS; key++) CHECK(found[key] % KEYS == key && found[key] >= ROWS - KEYS);

    udf = udf_of(total, &number);
    input = counting(ROWS, KEYS);
    CHECK_OK(volley_udf_aggregate(&udf, &input, &out, &err));
    CHECK(drain(&out, found) == KEYS);
    for (int64_t i = 0; i < ROWS; i++) found[i % KEYS] -= i;
    for (int64_t key = 0; key < KEYS; key++) CHECK(found[key] == 0);
}

static void a_cogroup_pairs_keys_that_one_side_lacks(void)
{
    volley_udf udf = udf_of(size_difference, &pairs);
    struct ArrowArrayStream left = counting(1000, 2), right = counting(900, 3), out;
    CHECK_OK(volley_udf_cogroup(&udf, &left, &right, &out, &err));
    CHECK(drain(&out, found) == 3 && found[0] == 200 && found[1] == 200 && found[2] == -300);
}

static void a_window_stays_within_its_group(void)
{
    volley_udf udf = udf_of(total, &number);
    struct ArrowArrayStream input = counting(6, 2), out;
    CHECK_OK(volley_udf_window(&udf, 1, INT64_MAX, &input, &out, &err));
    static const int64_t expected[] = {6, 6, 6, 9, 9, 8};
    CHECK(drain(&out, found) == 6 && memcmp(found, expected, sizeof expected) == 0);
}

static void expect_failure(volley_udf udf, const char *words)
{
    struct ArrowArrayStream input = counting(INT64_MAX, KEYS), out;
    CHECK_OK(volley_udf_scalar(&udf, &input, &out, &err));
    for (struct ArrowArray batch; out.get_next(&out, &batch) == 0; volley_array_reset(&batch))
        CHECK(batch.release);
    CHECK(strstr(out.get_last_error(&out), words));
    volley_stream_reset(&out);
}

static void failures_and_early_stops_end_an_endless_input(void)
{
    int64_t limit = 5000;
    volley_udf udf = udf_of(twice, &number);
    for (int round = 0; round < 20; round++) {
        struct ArrowArrayStream input = counting(INT64_MAX, KEYS), out;
        struct ArrowArray batch;
        CHECK_OK(volley_udf_scalar(&udf, &input, &out, &err));
        CHECK(out.get_next(&out, &batch) == 0);
        volley_stream_reset(&out);
        CHECK(column(&batch, 2)[1] == 2);
        volley_array_reset(&batch);
    }
    udf.function.state = &limit;
    expect_failure(udf, "f: too large");
    expect_failure(udf_of(total, &number), "but it returned 1");
    expect_failure(udf_of(last_row, &number), "declared type");
}

static void read_a_spool(void *readers, int64_t index, int slot)
{
    (void)slot;
    int64_t *values = calloc(ROWS, sizeof *values);
    CHECK(values && drain((struct ArrowArrayStream *)readers + index, values) == ROWS);
    for (int64_t i = 0; i < ROWS; i++) CHECK(values[i] == i);
    free(values);
}

static void threads_share_a_spool_that_spills(void)
{
    volley_budget *budget = volley_budget_new(50000, ".");
    volley_query *query = volley_query_new(budget);
    volley_spool *spool = NULL;
    struct ArrowArrayStream input = counting(ROWS, KEYS), readers[8];
    CHECK_OK(volley_spool_new(query, &input, &spool, &err));
    for (int i = 0; i < 8; i++) CHECK_OK(volley_spool_read(spool, &readers[i], &err));
    volley_spool_free(spool);
    volley_parallel_for(8, 4, read_a_spool, readers);
    volley_query_close(query);
    volley_owner_drop(&query->owner);
    CHECK(budget->used == 0);
    volley_owner_drop(&budget->owner);
}

enum { POURERS = 4 };

static void pour_a_share(void *funnel, int64_t index, int slot)
{
    (void)slot;
    counter share = {index * ROWS / POURERS, (index + 1) * ROWS / POURERS, KEYS};
    for (struct ArrowArray batch = {0}; !count_on(&share, &batch, NULL) && batch.release;
         volley_array_reset(&batch))
        CHECK_OK(volley_funnel_pour(funnel, &pairs, &batch, &err));
}

static void *pour_all(void *funnel)
{
    volley_parallel_for(POURERS, POURERS, pour_a_share, funnel);
    volley_funnel_end(funnel, NULL);
    return NULL;
}

static void threads_pour_into_a_funnel_that_spills(void)
{
    volley_budget *budget = volley_budget_new(20000, ".");
    volley_query *query = volley_query_new(budget);
    volley_funnel *funnel = NULL;
    struct ArrowArrayStream out;
    CHECK_OK(volley_funnel_new(query, &pairs, 1000, &funnel, &out, &err));
    pthread_t thread;
    CHECK(!volley_thread_start(&thread, pour_all, funnel));
    int64_t *values = calloc(ROWS, sizeof *values);
    bool *seen = calloc(ROWS, sizeof *seen);
    CHECK(values && seen && drain(&out, values) == ROWS);
    for (int64_t i = 0; i < ROWS; seen[values[i++]] = true) CHECK(!seen[values[i]]);
    pthread_join(thread, NULL);
    free(values);
    free(seen);
    volley_query_close(query);
    volley_owner_drop(&query->owner);
    CHECK(budget->used == 0);
    volley_owner_drop(&budget->owner);
}

static void bad_arguments_are_refused(void)
{
    volley_udf udf = udf_of(total, &number);
    struct ArrowArrayStream input = counting(1, 1), out;
    CHECK_FAILS(volley_udf_map(&udf, &input, &out, &err), VOLLEY_BAD_ARGUMENT, "must be a struct");
    udf.keys = (const int64_t[]){2};
    input = counting(1, 1);
    CHECK_FAILS(volley_udf_aggregate(&udf, &input, &out, &err), VOLLEY_BAD_ARGUMENT, "absent");
}

int main(void)
{
    CHECK(!volley_schema_init(&number, "l", "", 0, NULL) && !volley_schema_init(&pairs, "+s", "", 2, NULL));
    for (int i = 0; i < 2; i++)
        CHECK(!volley_schema_copy(&number, i ? "value" : "key", pairs.children[i], NULL));
    chained_scalars_keep_the_order();
    a_map_sees_batches_of_at_most_the_size_asked_for();
    groups_come_whole_and_in_order();
    a_cogroup_pairs_keys_that_one_side_lacks();
    a_window_stays_within_its_group();
    failures_and_early_stops_end_an_endless_input();
    threads_share_a_spool_that_spills();
    threads_pour_into_a_funnel_that_spills();
    bad_arguments_are_refused();
    volley_schema_reset(&number);
    volley_schema_reset(&pairs);
}
