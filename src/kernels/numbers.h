#ifndef VOLLEY_KERNELS_NUMBERS_H
#define VOLLEY_KERNELS_NUMBERS_H

/* A run of numbers in one precision or the other: one pointer is NULL. NaN is a missing value. */
typedef struct {
    const float *floats;
    const double *doubles;
} volley_numbers;

static inline double volley_number_at(volley_numbers numbers, int i)
{
    return numbers.floats ? numbers.floats[i] : numbers.doubles[i];
}

#endif
