#include "exercise.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    exercise_file(volley_read_xgboost, bytes, size);
    return 0;
}
