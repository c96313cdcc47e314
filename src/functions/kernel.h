/* Functions of Spark that DuckDB's SQL cannot give exactly. A kernel computes one row; volley_kernel_run
 * makes an Arrow array of all of them. To add a family, list its table in kernel.c. */
#ifndef VOLLEY_FUNCTIONS_KERNEL_H
#define VOLLEY_FUNCTIONS_KERNEL_H

#include <string.h>

#include "arrow/array.h"
#include "arrow/cast_number.h"
#include "arrow/layout.h"
#include "base/buffer.h"
#include "base/error.h"

__extension__ typedef __int128 volley_int128;
__extension__ typedef unsigned __int128 volley_uint128;

typedef struct {
    const char *data; /* not terminated */
    int64_t size;
} volley_text;

typedef struct {
    volley_type type;
    volley_layout layout;
    const struct ArrowSchema *schema;
    const struct ArrowArray *array;
} volley_argument;

typedef struct {
    const volley_argument *args;
    int n_args;
    int64_t row;
    volley_type type; /* of the result */
    volley_error *err;
    void *context; /* of the job */
    const _Atomic bool *stop;
    void *state;                     /* the kernel's own, from one row to the next; NULL at first */
    void (*free_state)(void *state); /* free(), unless the kernel changes it */

    void *values;
    volley_buffer bytes; /* a string or binary result is whatever the row adds to this */
    volley_buffer item_offsets, scratch;
    bool is_null, out_of_memory;
} volley_call;

/* A kernel fails a row with VOLLEY_BAD_DATA, and a message that starts with Spark's "[CONDITION]". */
typedef struct {
    const char *name; /* NULL ends a table */
    volley_status (*compute)(volley_call *call);
    bool takes_nulls; /* otherwise a null argument gives null */
} volley_kernel;

/* NULL if there is none of that name. */
const volley_kernel *volley_kernel_find(const char *name);
const volley_kernel *volley_kernel_find_in(const volley_kernel *table, const char *name);

typedef struct {
    const volley_kernel *kernel;
    volley_type result; /* any atom, or a large list of large strings */
    bool trying;        /* bad data gives nulls */
    void *context;
    const _Atomic bool *stop; /* or NULL; once it is set, the job fails with VOLLEY_CANCELLED */
} volley_kernel_job;

/* `arguments` is a struct array with no offset. */
volley_status volley_kernel_run(const volley_kernel_job *job, const struct ArrowSchema *schema,
                                const struct ArrowArray *arguments, struct ArrowArray *out,
                                volley_error *err);

/* A kernel that may take long over one row asks this as it goes. */
static inline bool volley_is_stopped(const volley_call *call)
{
    return call->stop && *call->stop;
}

volley_status volley_fail_as_stopped(volley_call *call);

/* Reading any row of a column. Integers include booleans, dates and timestamps. */

static inline int64_t volley_int_at(volley_type type, const struct ArrowArray *array, int64_t row)
{
    row += array->offset;
    return type.width ? volley_load_integer(array->buffers[1], type.width, row)
                      : volley_bit(array->buffers[1], row);
}

static inline double volley_double_at(volley_type type, const struct ArrowArray *array, int64_t row)
{
    return volley_load_real(array->buffers[1], type.width, array->offset + row);
}

static inline volley_int128 volley_unscaled_at(const struct ArrowArray *array, int64_t row)
{
    volley_int128 value;
    memcpy(&value, (const char *)array->buffers[1] + (array->offset + row) * 16, sizeof value);
    return value;
}

static inline volley_text volley_text_at(volley_type type, const struct ArrowArray *array, int64_t row)
{
    int64_t start = volley_offset_at(array, type.width, row);
    int64_t size = volley_offset_at(array, type.width, row + 1) - start;
    return (volley_text){size ? (const char *)array->buffers[2] + start : "", size};
}

/* Reading the current row's arguments. */

static inline bool volley_arg_is_null(const volley_call *call, int index)
{
    return !volley_is_valid(call->args[index].array, call->row);
}

static inline int64_t volley_arg_int(const volley_call *call, int index)
{
    return volley_int_at(call->args[index].type, call->args[index].array, call->row);
}

static inline double volley_arg_double(const volley_call *call, int index)
{
    return volley_double_at(call->args[index].type, call->args[index].array, call->row);
}

static inline volley_int128 volley_arg_unscaled(const volley_call *call, int index)
{
    return volley_unscaled_at(call->args[index].array, call->row);
}

static inline volley_text volley_arg_text(const volley_call *call, int index)
{
    return volley_text_at(call->args[index].type, call->args[index].array, call->row);
}

static inline bool volley_text_is(volley_text text, const char *word)
{
    return (size_t)text.size == strlen(word) && memcmp(text.data, word, (size_t)text.size) == 0;
}

static inline volley_text volley_text_after(volley_text text, int64_t size)
{
    return (volley_text){text.data + size, text.size - size};
}

static inline bool volley_continues_character(char byte)
{
    return (byte & 0xc0) == 0x80;
}

static inline int64_t volley_count_characters(volley_text text)
{
    int64_t count = text.size;
    for (int64_t i = 0; i < text.size; i++) count -= volley_continues_character(text.data[i]);
    return count;
}

static inline volley_text volley_first_characters(volley_text text, int64_t count)
{
    int64_t size = 0;
    for (; count > 0 && size < text.size; count--)
        for (size++; size < text.size && volley_continues_character(text.data[size]);) size++;
    return (volley_text){text.data, size};
}

/* How much of a value a message shows, as the precision of "%.*s". */
static inline int volley_shown_size(volley_text text)
{
    int size = text.size < 300 ? (int)text.size : 300;
    while (size && size < text.size && volley_continues_character(text.data[size])) size--;
    return size;
}

/* Giving the current row's result. Those that return a status return VOLLEY_OK. */

volley_status volley_give_int(volley_call *call, int64_t value);
volley_status volley_give_double(volley_call *call, double value);
volley_status volley_give_unscaled(volley_call *call, volley_int128 value);
volley_status volley_give_null(volley_call *call);

/* These add to a string or binary result. The caller of the kernel notices if memory ran out. */
void volley_put_growing(volley_call *call, const void *bytes, int64_t size);
void volley_put_repeated(volley_call *call, char byte, int64_t count);
__attribute__((format(printf, 2, 3))) void volley_put_format(volley_call *call, const char *format, ...);

static inline void volley_put(volley_call *call, const void *bytes, int64_t size)
{
    if (size <= 0 || (size_t)size > call->bytes.capacity - call->bytes.size) {
        volley_put_growing(call, bytes, size);
        return;
    }
    memcpy(call->bytes.data + call->bytes.size, bytes, (size_t)size);
    call->bytes.size += (size_t)size;
}

static inline void volley_put_text(volley_call *call, volley_text text)
{
    volley_put(call, text.data, text.size);
}

static inline void volley_put_word(volley_call *call, const char *word)
{
    volley_put(call, word, (int64_t)strlen(word));
}

static inline void volley_put_byte(volley_call *call, char byte)
{
    volley_put(call, &byte, 1);
}

/* For a list result: what was put since the last item is the next one. */
void volley_end_item(volley_call *call);

/* Lends `size` bytes until it is next called. NULL if memory ran out. */
void *volley_scratch(volley_call *call, size_t size);

/* A copy in the scratch space, with a terminator. */
char *volley_terminated(volley_call *call, volley_text text);

#endif
