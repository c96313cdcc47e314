/* Scoring: rows are cut into stretches for threads, and those into blocks for engines. */
#include <stdatomic.h>
#include <stdlib.h>

#include "base/error.h"
#include "model/scorer.h"
#include "runtime/machine.h"
#include "runtime/threads.h"

enum {
    CACHE_LINE = 64,
    STRETCH_CYCLES = 500000, /* of work, against the tens of microseconds that waking a thread takes */
    READ_CYCLES = 2          /* for one value */
};

typedef struct {
    volley_rows rows;
    volley_output output;
    double *scores;
    int64_t stretch_rows;
    atomic_bool failed;
    volley_status status; /* these two belong to whoever sets `failed` */
    volley_error *err;
} scoring;

static volley_status read_rows(const volley_rows *rows, const volley_engine *engine, void *scratch,
                               int64_t first, int n, volley_error *err)
{
    const volley_scorer *scorer = rows->scorer;
    const volley_model *model = scorer->model;
    const uint32_t checks = VOLLEY_REFUSE_MISSING | VOLLEY_REFUSE_INFINITE | VOLLEY_REFUSE_UNKNOWN;
    volley_block block;
    volley_status status = volley_block_locate(rows, first, n, &block, err);
    if (status) return status;
    if (engine->begin) engine->begin(engine, scratch, n);
    for (int32_t c = 0; c < model->spec.n_columns; c++) {
        bool used = model->engines.uses_column[c];
        if (!used && !scorer->modes[c] && !(model->spec.columns[c].flags & checks)) continue;
        volley_numbers values;
        status = volley_block_read(rows, &block, c, &values, err);
        if (status) return status;
        if (used) engine->take(engine, scratch, c, values, n);
    }
    return VOLLEY_OK;
}

static volley_status score_block(const scoring *job, const volley_engine *engine, char *scratch, double *sums,
                                 int64_t first, int n, volley_error *err)
{
    const volley_model *model = job->rows.scorer->model;
    for (int done = 0; done < n; done += VOLLEY_READ_ROWS) {
        char *part = done ? scratch + engine->scratch_size(engine, done) : scratch;
        int count = n - done < VOLLEY_READ_ROWS ? n - done : VOLLEY_READ_ROWS;
        volley_status status = read_rows(&job->rows, engine, part, first + done, count, err);
        if (status) return status;
    }
    engine->finish(engine, scratch, n, sums);
    volley_answer(&model->spec, job->output, sums, n,
                  job->scores + first * volley_model_width(model, job->output));
    return VOLLEY_OK;
}

static size_t whole_lines(size_t size)
{
    return size + -size % CACHE_LINE;
}

static volley_status score_rows(const scoring *job, int64_t first, int64_t end, volley_error *err)
{
    const volley_model *model = job->rows.scorer->model;
    char *memory = NULL;
    size_t capacity = 0;
    volley_status status = VOLLEY_OK;
    while (first < end && !status) {
        const volley_engine *engine = volley_cheapest_engine(&model->engines, end - first);
        int n = end - first < engine->block_rows ? (int)(end - first) : engine->block_rows;
        size_t sums_size = whole_lines((size_t)(n * model->spec.n_outputs) * sizeof(double));
        size_t needed = sums_size + whole_lines(engine->scratch_size(engine, n));
        if (!memory || needed > capacity) {
            free(memory);
            memory = aligned_alloc(CACHE_LINE, capacity = needed);
            if (!memory) return volley_no_memory(err);
        }
        status = score_block(job, engine, memory + sums_size, (double *)memory, first, n, err);
        first += n;
    }
    free(memory);
    return status;
}

static void score_stretch(void *context, int64_t index, int slot)
{
    (void)slot;
    scoring *job = context;
    if (atomic_load(&job->failed)) return;
    int64_t first = index * job->stretch_rows, end = first + job->stretch_rows;
    volley_error err;
    volley_status status = score_rows(job, first, end < job->rows.count ? end : job->rows.count, &err);
    if (status && !atomic_exchange(&job->failed, true))
        job->status = volley_fail(job->err, status, "%s", err.message);
}

static volley_status score(volley_rows rows, volley_output output, int threads, double *scores,
                           volley_error *err)
{
    const volley_model *model = rows.scorer->model;
    if (threads < 0)
        return volley_fail(err, VOLLEY_BAD_ARGUMENT, "expected 0 or more threads, found %d", threads);
    if (!volley_model_width(model, output))
        return volley_fail(err, VOLLEY_BAD_ARGUMENT, "this model (%s) gives no %s", model->spec.kind,
                           output == VOLLEY_PROBA ? "probabilities" : "such output");
    scoring job = {.rows = rows, .output = output, .scores = scores, .err = err};
    if (threads == 1 || rows.count <= VOLLEY_READ_ROWS) return score_rows(&job, 0, rows.count, err);

    const volley_engine *engine = volley_cheapest_engine(&model->engines, rows.count);
    double cycles = volley_engine_cost(engine, VOLLEY_READ_ROWS) +
                    (double)(READ_CYCLES * (model->spec.n_columns + 1) * VOLLEY_READ_ROWS);
    threads = threads ? threads : volley_usable_cores();
    int64_t worth_waking = 1 + (int64_t)(STRETCH_CYCLES / cycles), share = rows.count / threads;
    int64_t one_block = (share < engine->block_rows ? share : engine->block_rows) / VOLLEY_READ_ROWS;
    job.stretch_rows = (worth_waking > one_block ? worth_waking : one_block) * VOLLEY_READ_ROWS;
    volley_parallel_for((rows.count + job.stretch_rows - 1) / job.stretch_rows, threads, score_stretch, &job);
    return job.status;
}

volley_status volley_scorer_run(const volley_scorer *scorer, const struct ArrowArray *batch,
                                volley_output output, int threads, double *scores, volley_error *err)
{
    if (batch->n_children != scorer->n_children)
        return volley_fail(err, VOLLEY_BAD_ARGUMENT, "expected a batch of %lld columns, found %lld",
                           (long long)scorer->n_children, (long long)batch->n_children);
    volley_rows rows = {.scorer = scorer, .count = batch->length, .batch = batch};
    volley_arena arena = {0};
    volley_status status = volley_rows_prepare(&rows, &arena, err);
    if (!status) status = score(rows, output, threads, scores, err);
    volley_arena_reset(&arena);
    return status;
}

volley_status volley_model_score_matrix(const volley_model *model, const volley_matrix *matrix,
                                        volley_output output, int threads, double *scores, volley_error *err)
{
    volley_type type = volley_type_of(&(struct ArrowSchema){.format = matrix->format});
    if (type.kind != VOLLEY_TYPE_FLOAT && type.kind != VOLLEY_TYPE_INT && type.kind != VOLLEY_TYPE_UINT)
        return volley_fail(err, VOLLEY_BAD_DATA, "expected a matrix of integers or floats, found %s",
                           volley_type_name(type));
    if (matrix->columns != model->spec.n_inputs)
        return volley_fail(err, VOLLEY_BAD_DATA, "expected %lld features, found %lld columns",
                           (long long)model->spec.n_inputs, (long long)matrix->columns);
    volley_scorer *scorer = volley_scorer_alloc(model);
    if (!scorer) return volley_no_memory(err);
    for (int64_t i = 0; i < matrix->columns; i++) scorer->types[i] = type;
    volley_status status = volley_scorer_complete(scorer, err);
    volley_rows rows = {.scorer = scorer, .count = matrix->rows, .matrix = matrix};
    if (!status) status = score(rows, output, threads, scores, err);
    volley_scorer_free(scorer);
    return status;
}
