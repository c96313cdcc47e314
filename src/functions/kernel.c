#include "functions/kernel.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "arrow/compare.h"

static volley_status compare(volley_call *call)
{
    const volley_argument *args = call->args;
    return volley_give_int(
        call, volley_compare_rows(&args[0].layout, args[0].array, call->row, args[1].array, call->row));
}

static const volley_kernel order_kernels[] = {{"compare", compare, false}, {0}};

extern const volley_kernel volley_time_kernels[];

static const volley_kernel *const families[] = {
    order_kernels,
    volley_time_kernels,
};

static const volley_kernel *find_kernel(const char *name)
{
    for (size_t i = 0; i < sizeof families / sizeof *families; i++)
        for (const volley_kernel *kernel = families[i]; kernel->name; kernel++)
            if (strcmp(kernel->name, name) == 0) return kernel;
    return NULL;
}

volley_status volley_give_int(volley_call *call, int64_t value)
{
    switch (call->type.width) {
    case 8: ((int64_t *)call->values)[call->row] = value; break;
    case 4: ((int32_t *)call->values)[call->row] = (int32_t)value; break;
    case 2: ((int16_t *)call->values)[call->row] = (int16_t)value; break;
    case 1: ((int8_t *)call->values)[call->row] = (int8_t)value; break;
    default: volley_set_bit(call->values, call->row, value != 0);
    }
    return VOLLEY_OK;
}

volley_status volley_give_double(volley_call *call, double value)
{
    if (call->type.width == 8)
        ((double *)call->values)[call->row] = value;
    else
        ((float *)call->values)[call->row] = (float)value;
    return VOLLEY_OK;
}

volley_status volley_give_unscaled(volley_call *call, volley_int128 value)
{
    memcpy((char *)call->values + call->row * 16, &value, sizeof value);
    return VOLLEY_OK;
}

volley_status volley_give_null(volley_call *call)
{
    call->is_null = true;
    return VOLLEY_OK;
}

void volley_put(volley_call *call, const void *bytes, int64_t size)
{
    if (size > 0 && !volley_buffer_append(&call->bytes, bytes, (size_t)size)) call->out_of_memory = true;
}

void volley_put_repeated(volley_call *call, char byte, int64_t count)
{
    if (count <= 0) return;
    void *room = volley_buffer_extend(&call->bytes, (size_t)count);
    if (room)
        memset(room, byte, (size_t)count);
    else
        call->out_of_memory = true;
}

void volley_put_format(volley_call *call, const char *format, ...)
{
    char *text = NULL;
    va_list values;
    va_start(values, format);
    int size = vasprintf(&text, format, values);
    va_end(values);
    if (size < 0) {
        call->out_of_memory = true;
        return;
    }
    volley_put(call, text, size);
    free(text);
}

void *volley_scratch(volley_call *call, size_t size)
{
    return volley_buffer_reserve(&call->scratch, size + 1) ? call->scratch.data : NULL;
}

static bool gives_text(const volley_call *call)
{
    return call->type.kind == VOLLEY_TYPE_STRING || call->type.kind == VOLLEY_TYPE_BINARY;
}

static volley_status compute_rows(const volley_kernel *kernel, volley_call *call, bool trying,
                                  struct ArrowArray *out)
{
    for (call->row = 0; call->row < out->length; call->row++) {
        size_t start = call->bytes.size;
        call->is_null = false;
        for (int i = 0; i < call->n_args && !kernel->takes_nulls; i++)
            call->is_null |= volley_arg_is_null(call, i);
        volley_status status = call->is_null ? VOLLEY_OK : kernel->compute(call);
        if (call->out_of_memory) return volley_no_memory(call->err);
        if (status && !(trying && status == VOLLEY_BAD_DATA)) return status;
        if (status || call->is_null) {
            call->bytes.size = start;
            out->null_count++;
        } else {
            volley_set_bit((void *)out->buffers[0], call->row, true);
        }
        if (gives_text(call)) ((int64_t *)call->values)[call->row + 1] = (int64_t)call->bytes.size;
    }
    return VOLLEY_OK;
}

volley_status volley_kernel_run(const char *name, const struct ArrowSchema *schemas,
                                const struct ArrowArray *arrays, int n_args, const struct ArrowSchema *result,
                                bool trying, struct ArrowArray *out, volley_error *err)
{
    const volley_kernel *kernel = find_kernel(name);
    if (!kernel || n_args < 1)
        return volley_fail(err, VOLLEY_BAD_ARGUMENT, "no kernel %s takes %d arguments", name, n_args);
    volley_argument *args = calloc((size_t)n_args, sizeof *args);
    if (!args) return volley_no_memory(err);
    volley_call call = {.args = args, .n_args = n_args, .type = volley_type_of(result), .err = err};
    struct ArrowArray made = {0};
    size_t rows = (size_t)arrays[0].length;

    volley_status status = volley_array_init(&made, arrays[0].length, gives_text(&call) ? 3 : 2, 0, err);
    for (int i = 0; i < n_args && !status; i++) {
        args[i] = (volley_argument){volley_type_of(&schemas[i]), {0}, &schemas[i], &arrays[i]};
        status = volley_layout_init(&args[i].layout, &schemas[i], err);
    }
    if (status) goto done;
    made.buffers[0] = calloc(rows / 8 + 1, 1);
    made.buffers[1] = call.values = calloc(rows + 1, call.type.width ? (size_t)call.type.width : 1);
    if (!made.buffers[0] || !call.values || !volley_buffer_reserve(&call.bytes, 1)) {
        status = volley_no_memory(err);
        goto done;
    }
    status = compute_rows(kernel, &call, trying, &made);
    if (status) goto done;
    if (gives_text(&call)) {
        made.buffers[2] = call.bytes.data;
        call.bytes = (volley_buffer){0};
    }
    *out = volley_array_move(&made);
done:
    volley_array_reset(&made);
    volley_buffer_reset(&call.bytes);
    volley_buffer_reset(&call.scratch);
    free(call.state);
    for (int i = 0; i < n_args; i++) volley_layout_reset(&args[i].layout);
    free(args);
    return status;
}
