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

extern const volley_kernel volley_decimal_kernels[], volley_encoding_kernels[], volley_hash_kernels[],
    volley_mathematics_kernels[], volley_numeral_kernels[], volley_parse_kernels[], volley_string_kernels[],
    volley_time_kernels[], volley_json_kernels[], volley_list_kernels[];

static const volley_kernel *const families[] = {
    volley_decimal_kernels, volley_encoding_kernels, volley_hash_kernels,   volley_mathematics_kernels,
    volley_numeral_kernels, volley_parse_kernels,    volley_string_kernels, volley_time_kernels,
    volley_json_kernels,    volley_list_kernels,     order_kernels,
};

const volley_kernel *volley_kernel_find_in(const volley_kernel *table, const char *name)
{
    while (table->name && strcmp(table->name, name) != 0) table++;
    return table->name ? table : NULL;
}

const volley_kernel *volley_kernel_find(const char *name)
{
    const volley_kernel *found = NULL;
    for (size_t i = 0; i < sizeof families / sizeof *families && !found; i++)
        found = volley_kernel_find_in(families[i], name);
    return found;
}

volley_status volley_fail_as_stopped(volley_call *call)
{
    return volley_fail(call->err, VOLLEY_CANCELLED, "the query was stopped");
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

void volley_put_growing(volley_call *call, const void *bytes, int64_t size)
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

char *volley_terminated(volley_call *call, volley_text text)
{
    char *copy = volley_scratch(call, (size_t)text.size + 1);
    if (!copy) return NULL;
    memcpy(copy, text.data, (size_t)text.size);
    copy[text.size] = '\0';
    return copy;
}

void volley_end_item(volley_call *call)
{
    int64_t end = (int64_t)call->bytes.size;
    if (!volley_buffer_append(&call->item_offsets, &end, sizeof end)) call->out_of_memory = true;
}

static bool gives_text(const volley_call *call)
{
    return call->type.kind == VOLLEY_TYPE_STRING || call->type.kind == VOLLEY_TYPE_BINARY;
}

static int64_t item_count(const volley_call *call)
{
    return (int64_t)(call->item_offsets.size / sizeof(int64_t)) - 1;
}

static volley_status compute_rows(const volley_kernel_job *job, volley_call *call, struct ArrowArray *out)
{
    int64_t *offsets = call->values;
    for (call->row = 0; call->row < out->length; call->row++) {
        if (volley_is_stopped(call)) return volley_fail_as_stopped(call);
        size_t bytes_before = call->bytes.size, items_before = call->item_offsets.size;
        call->is_null = false;
        for (int i = 0; i < call->n_args && !job->kernel->takes_nulls; i++)
            call->is_null |= volley_arg_is_null(call, i);
        volley_status status = call->is_null ? VOLLEY_OK : job->kernel->compute(call);
        if (call->out_of_memory) return volley_no_memory(call->err);
        if (status && !(job->trying && status == VOLLEY_BAD_DATA)) return status;
        if (status || call->is_null) {
            call->bytes.size = bytes_before;
            call->item_offsets.size = items_before;
            out->null_count++;
        } else {
            volley_set_bit((void *)out->buffers[0], call->row, true);
        }
        if (gives_text(call)) offsets[call->row + 1] = (int64_t)call->bytes.size;
        if (call->type.kind == VOLLEY_TYPE_LIST) offsets[call->row + 1] = item_count(call);
    }
    return VOLLEY_OK;
}

static void *taken(volley_buffer *buffer)
{
    void *data = buffer->data;
    *buffer = (volley_buffer){0};
    return data;
}

static volley_status make_result(const volley_kernel_job *job, volley_call *call, int64_t rows,
                                 struct ArrowArray *out)
{
    bool is_list = call->type.kind == VOLLEY_TYPE_LIST;
    volley_status status = volley_array_init(out, rows, gives_text(call) ? 3 : 2, is_list, call->err);
    if (status) return status;
    out->buffers[0] = calloc((size_t)rows / 8 + 1, 1);
    out->buffers[1] = call->values =
        calloc((size_t)rows + 1, call->type.width ? (size_t)call->type.width : 1);
    volley_end_item(call);
    if (!out->buffers[0] || !call->values || call->out_of_memory || !volley_buffer_reserve(&call->bytes, 1))
        return volley_no_memory(call->err);

    status = compute_rows(job, call, out);
    if (!status && is_list) status = volley_array_init(out->children[0], item_count(call), 3, 0, call->err);
    if (status) return status;
    if (is_list) {
        out->children[0]->buffers[1] = taken(&call->item_offsets);
        out->children[0]->buffers[2] = taken(&call->bytes);
    } else if (gives_text(call)) {
        out->buffers[2] = taken(&call->bytes);
    }
    return VOLLEY_OK;
}

volley_status volley_kernel_run(const volley_kernel_job *job, const struct ArrowSchema *schema,
                                const struct ArrowArray *arguments, struct ArrowArray *out, volley_error *err)
{
    volley_argument *args = calloc((size_t)schema->n_children, sizeof *args);
    if (!args) return volley_no_memory(err);
    volley_call call = {.args = args,
                        .n_args = (int)schema->n_children,
                        .type = job->result,
                        .err = err,
                        .context = job->context,
                        .stop = job->stop,
                        .free_state = free};
    struct ArrowArray made = {0};

    volley_status status = VOLLEY_OK;
    for (int i = 0; i < call.n_args && !status; i++) {
        args[i] = (volley_argument){
            volley_type_of(schema->children[i]), {0}, schema->children[i], arguments->children[i]};
        status = volley_layout_init(&args[i].layout, schema->children[i], err);
    }
    if (!status) status = make_result(job, &call, arguments->length, &made);
    if (!status) *out = volley_array_move(&made);

    volley_array_reset(&made);
    volley_buffer_reset(&call.bytes);
    volley_buffer_reset(&call.item_offsets);
    volley_buffer_reset(&call.scratch);
    call.free_state(call.state);
    for (int i = 0; i < call.n_args; i++) volley_layout_reset(&args[i].layout);
    free(args);
    return status;
}
