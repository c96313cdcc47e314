/* Scores a file of floats with libvolley, on one thread, for the benchmark of the C interface.
 *
 * For each byte of standard input it scores all the rows and answers with a byte. At the
 * end it writes the probabilities. */
#include <stdio.h>
#include <stdlib.h>
#include <volley.h>

static void require(int condition, const char *problem)
{
    if (condition) return;
    (void)fprintf(stderr, "%s\n", problem);
    exit(EXIT_FAILURE);
}

int main(int argc, char **argv)
{
    require(argc == 4, "usage: score_rows MODEL FLOATS ROWS");
    volley_error err;
    volley_model *model;
    require(!volley_model_load(argv[1], &model, &err), err.message);
    size_t rows = strtoul(argv[3], NULL, 10);
    size_t features = (size_t)volley_model_feature_count(model);
    size_t width = (size_t)volley_model_width(model, VOLLEY_PROBA);

    float *values = malloc(rows * features * sizeof *values);
    double *scores = malloc(rows * width * sizeof *scores);
    FILE *file = fopen(argv[2], "rb");
    require(values && scores && file && fread(values, features * sizeof *values, rows, file) == rows,
            "cannot read the rows");
    (void)fclose(file);

    volley_matrix matrix = {.values = values,
                            .format = "f",
                            .rows = (int64_t)rows,
                            .columns = (int64_t)features,
                            .row_stride = (int64_t)(features * sizeof *values),
                            .column_stride = sizeof *values};
    while (getchar() != EOF) {
        require(!volley_model_score_matrix(model, &matrix, VOLLEY_PROBA, 1, scores, &err), err.message);
        require(putchar('\n') != EOF && fflush(stdout) == 0, "cannot answer");
    }
    require(fwrite(scores, width * sizeof *scores, rows, stdout) == rows, "cannot write the scores");
    free(scores);
    free(values);
    volley_model_free(model);
    return EXIT_SUCCESS;
}
