/* From sums to raw scores, responses, probabilities and labels. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "model/model.h"

static void sums_to_raw(const volley_spec *spec, double *values, int64_t count)
{
    for (int64_t i = 0; spec->divisor != 0 && i < count; i++) values[i] /= spec->divisor;
    for (int64_t i = 0; spec->scale != 0 && i < count; i++) values[i] *= spec->scale;
    for (int64_t i = 0; spec->bias && i < count; i += spec->n_outputs)
        for (int64_t k = 0; k < spec->n_outputs; k++) values[i + k] += spec->bias[k];
}

static int argmax(const double *row, int width)
{
    int best = 0;
    for (int k = 1; k < width; k++) best = row[k] > row[best] ? k : best;
    return best;
}

static void softmax(double *row, int width, bool float32)
{
    double most = row[argmax(row, width)], total = 0;
    for (int k = 0; k < width; k++) {
        row[k] = float32 ? expf((float)row[k] - (float)most) : exp(row[k] - most);
        total += row[k];
    }
    for (int k = 0; k < width; k++) row[k] = float32 ? (float)row[k] / (float)total : row[k] / total;
}

static double logistic_float32(float margin)
{
    const float largest_exponent = 88.7F;
    return 1.0F / (expf(-margin > largest_exponent ? largest_exponent : -margin) + 1.0F);
}

static int compare_doubles(const void *a, const void *b)
{
    double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

static void raw_to_response(const volley_spec *spec, double *m, int64_t count)
{
    int width = (int)spec->n_outputs;
    bool float32 = spec->float32_sums;
    for (int64_t i = 0; spec->link_divisor != 0 && i < count; i++) m[i] /= spec->link_divisor;
    for (int64_t i = 0; spec->link_scale != 0 && i < count; i++) m[i] *= spec->link_scale;
    switch (spec->link) {
    case VOLLEY_LINK_LOGISTIC:
        for (int64_t i = 0; i < count; i++)
            m[i] = float32 ? logistic_float32((float)m[i]) : 1 / (1 + exp(-m[i]));
        break;
    case VOLLEY_LINK_EXP:
        for (int64_t i = 0; i < count; i++) m[i] = float32 ? expf((float)m[i]) : exp(m[i]);
        break;
    case VOLLEY_LINK_SOFTMAX:
        for (int64_t i = 0; i < count; i += width) softmax(m + i, width, float32);
        break;
    case VOLLEY_LINK_SOFTPLUS:
        for (int64_t i = 0; i < count; i++) m[i] = log1p(exp(m[i]));
        break;
    case VOLLEY_LINK_SIGNED_SQUARE:
        for (int64_t i = 0; i < count; i++) m[i] *= fabs(m[i]);
        break;
    case VOLLEY_LINK_SORT:
        for (int64_t i = 0; i < count; i += width) qsort(m + i, (size_t)width, sizeof *m, compare_doubles);
        break;
    case VOLLEY_LINK_ISOLATION:
        for (int64_t i = 0; i < count; i++) m[i] = -exp2(-m[i]);
        break;
    case VOLLEY_LINK_CLIPPED:
        for (int64_t i = 0; i < count; i++) m[i] = m[i] < -1 ? 0 : m[i] > 1 ? 1 : (m[i] + 1) / 2;
        break;
    case VOLLEY_LINK_STEP:
        for (int64_t i = 0; i < count; i++) m[i] = m[i] > 0;
        break;
    default: break;
    }
}

static double complement(const volley_spec *spec, double p)
{
    return spec->float32_sums ? 1.0F - (float)p : 1 - p;
}

static void response_to_proba(const volley_spec *spec, const double *response, int64_t n, double *proba)
{
    int64_t width = spec->n_outputs;
    if (spec->proba == VOLLEY_PROBA_RESPONSE) {
        memcpy(proba, response, (size_t)(n * width) * sizeof *proba);
    } else if (spec->proba == VOLLEY_PROBA_BINARY) {
        for (int64_t i = 0; i < n; i++) {
            proba[2 * i] = complement(spec, response[i]);
            proba[2 * i + 1] = response[i];
        }
    } else {
        for (int64_t i = 0; i < n * width; i += width) {
            double total = 0;
            for (int64_t k = 0; k < width; k++) total += response[i + k];
            for (int64_t k = 0; k < width; k++)
                proba[i + k] = total == 0 ? 1 / (double)width : response[i + k] / total;
        }
    }
}

static void predict(const volley_spec *spec, double *values, int64_t n, double *scores)
{
    int width = (int)spec->n_outputs;
    int64_t count = n * width;
    volley_predict_rule rule = spec->predict;
    if (rule == VOLLEY_PREDICT_RESPONSE || rule == VOLLEY_PREDICT_ARGMAX_PROBA ||
        rule == VOLLEY_PREDICT_RESPONSE_ABOVE || rule == VOLLEY_PREDICT_RESPONSE_AT_LEAST)
        raw_to_response(spec, values, count);

    if (rule == VOLLEY_PREDICT_ARGMAX_PROBA && spec->proba == VOLLEY_PROBA_BINARY)
        for (int64_t i = 0; i < n; i++) scores[i] = values[i] > complement(spec, values[i]);
    else if (rule == VOLLEY_PREDICT_ARGMAX_PROBA || rule == VOLLEY_PREDICT_ARGMAX_RAW)
        for (int64_t i = 0; i < n; i++) scores[i] = argmax(values + i * width, width);
    else if (rule == VOLLEY_PREDICT_RAW_ABOVE || rule == VOLLEY_PREDICT_RESPONSE_ABOVE)
        for (int64_t i = 0; i < count; i++) scores[i] = values[i] > spec->cut;
    else if (rule == VOLLEY_PREDICT_RAW_AT_LEAST || rule == VOLLEY_PREDICT_RESPONSE_AT_LEAST)
        for (int64_t i = 0; i < count; i++) scores[i] = values[i] >= spec->cut;
    else
        memcpy(scores, values, (size_t)count * sizeof *scores);
}

void volley_answer(const volley_spec *spec, volley_output output, double *sums, int n, double *scores)
{
    int64_t count = n * spec->n_outputs;
    sums_to_raw(spec, sums, count);
    if (output == VOLLEY_RAW) {
        memcpy(scores, sums, (size_t)count * sizeof *scores);
    } else if (output == VOLLEY_PREDICT) {
        predict(spec, sums, n, scores);
    } else {
        raw_to_response(spec, sums, count);
        response_to_proba(spec, sums, n, scores);
    }
}
