#include "exercise.h"
#include "model/model.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    if (!volley_is_transport(bytes, size)) return 0;
    volley_model *model = NULL;
    volley_error err;
    if (!volley_model_from_bytes(bytes, size, &model, &err)) exercise(volley_model_peek_spec(model));
    volley_model_free(model);
    return 0;
}
