/* What libm has and DuckDB lacks. */
#include "functions/kernel.h"

static volley_status exp_minus_one(volley_call *call)
{
    return volley_give_double(call, expm1(volley_arg_double(call, 0)));
}

static volley_status log_of_one_plus(volley_call *call)
{
    double value = volley_arg_double(call, 0);
    return value <= -1 ? volley_give_null(call) : volley_give_double(call, log1p(value));
}

static volley_status nearest_integer(volley_call *call)
{
    return volley_give_double(call, rint(volley_arg_double(call, 0)));
}

static volley_status hypotenuse(volley_call *call)
{
    return volley_give_double(call, hypot(volley_arg_double(call, 0), volley_arg_double(call, 1)));
}

const volley_kernel volley_mathematics_kernels[] = {
    {"expm1", exp_minus_one, false},
    {"log1p", log_of_one_plus, false},
    {"rint", nearest_integer, false},
    {"hypot", hypotenuse, false},
    {0},
};
