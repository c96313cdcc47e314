/* Whatever loads must also score, and every engine must give it the plain walk's scores. */
#ifndef VOLLEY_TESTS_FUZZ_EXERCISE_H
#define VOLLEY_TESTS_FUZZ_EXERCISE_H

#include <math.h>
#include <stdlib.h>

#include "kernels/circuit.h"
#include "model/draft.h"

enum { ROWS = 9, MOST_INPUTS = 64, MOST_OUTPUTS = 64 };

static bool score_with(const volley_spec *spec, const char *kernel, double *raw)
{
    static const double values[] = {0, 1, -1, 2, 0.5, -0.5, 3, 40, NAN, 1e-36, -1e30};
    double rows[ROWS * MOST_INPUTS], scores[ROWS * MOST_OUTPUTS];
    for (size_t i = 0; i < sizeof rows / sizeof *rows; i++)
        rows[i] = values[i % (sizeof values / sizeof *values)];
    volley_matrix matrix = {rows, "g", ROWS, spec->n_inputs, MOST_INPUTS * sizeof(double), sizeof(double)};

    volley_model *model;
    setenv("VOLLEY_FORCE_KERNEL", kernel, true);
    if (volley_model_build(spec, &model, NULL)) return false;
    bool scored = spec->n_inputs <= MOST_INPUTS && spec->n_outputs <= MOST_OUTPUTS &&
                  !volley_model_score_matrix(model, &matrix, VOLLEY_RAW, 1, raw, NULL);
    if (scored) {
        volley_model_score_matrix(model, &matrix, VOLLEY_PREDICT, 1, scores, NULL);
        volley_model_score_matrix(model, &matrix, VOLLEY_PROBA, 1, scores, NULL);
    }
    volley_model_free(model);
    return scored;
}

static void exercise(const volley_spec *spec)
{
    double expected[ROWS * MOST_OUTPUTS], found[ROWS * MOST_OUTPUTS];
    if (!score_with(spec, "plain", expected)) return;
    const char *kernels[] = {"walk", volley_usable_kernels(0)->name};
    for (int k = 0; k < 2; k++) {
        if (!score_with(spec, kernels[k], found)) abort();
        for (int64_t i = 0; i < ROWS * spec->n_outputs; i++)
            if (found[i] != expected[i] && !(isnan(found[i]) && isnan(expected[i]))) abort();
    }
}

static inline void exercise_file(volley_file_reader *read, const uint8_t *bytes, size_t size)
{
    volley_draft draft = {0};
    volley_error err;
    if (!read(bytes, size, (volley_role)(size % 4), &draft, &err)) exercise(&draft.spec);
    volley_draft_reset(&draft);
}

#endif
