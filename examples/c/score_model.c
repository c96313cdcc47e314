/* Scores rows of numbers from standard input with an XGBoost or LightGBM model.
 *
 *     cc score_model.c $(pkg-config --cflags --libs volley) -o score_model
 *     echo "0.5 1.5 nan" | ./score_model model.ubj */
#include <stdio.h>
#include <stdlib.h>
#include <volley.h>

enum { BATCH_ROWS = 1024 };

/* Reads up to `room` numbers, and says how many. */
static size_t read_numbers(double *numbers, size_t room)
{
    char word[64];
    size_t count = 0;
    while (count < room && scanf("%63s", word) == 1) {
        char *end = NULL;
        numbers[count] = strtod(word, &end);
        if (*end) break;
        count++;
    }
    return count;
}

static volley_status score_input(const volley_model *model, volley_error *err)
{
    size_t features = (size_t)volley_model_feature_count(model);
    size_t width = (size_t)volley_model_width(model, VOLLEY_PREDICT);
    double *values = calloc(BATCH_ROWS * (features + width), sizeof *values);
    if (!values) {
        (void)snprintf(err->message, sizeof err->message, "out of memory");
        return VOLLEY_NO_MEMORY;
    }
    double *scores = values + BATCH_ROWS * features;

    volley_status status = VOLLEY_OK;
    for (size_t rows = BATCH_ROWS; rows == BATCH_ROWS && !status;) {
        size_t count = read_numbers(values, BATCH_ROWS * features);
        rows = count / features;
        if (count % features || (rows < BATCH_ROWS && !feof(stdin))) {
            (void)snprintf(err->message, sizeof err->message, "expected rows of %zu numbers", features);
            status = VOLLEY_BAD_DATA;
            break;
        }
        volley_matrix matrix = {
            .values = values,
            .format = "g",
            .rows = (int64_t)rows,
            .columns = (int64_t)features,
            .row_stride = (int64_t)(features * sizeof *values),
            .column_stride = sizeof *values,
        };
        status = volley_model_score_matrix(model, &matrix, VOLLEY_PREDICT, 0, scores, err);
        for (size_t i = 0; !status && i < rows * width; i++)
            printf("%.17g%c", scores[i], (i + 1) % width ? ' ' : '\n');
    }
    free(values);
    return status;
}

int main(int argc, char **argv)
{
    if (argc != 2) {
        (void)fprintf(stderr, "usage: %s MODEL < ROWS\n", argv[0]);
        return EXIT_FAILURE;
    }
    volley_error err;
    volley_model *model = NULL;
    volley_status status = volley_model_load(argv[1], &model, &err);
    if (!status) status = score_input(model, &err);
    if (status) (void)fprintf(stderr, "%s\n", err.message);
    volley_model_free(model);
    return status ? EXIT_FAILURE : EXIT_SUCCESS;
}
