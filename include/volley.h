/* libvolley: scores models over Arrow data, and runs C functions over Arrow streams. */
#ifndef VOLLEY_H
#define VOLLEY_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define VOLLEY_API __attribute__((visibility("default")))

/* ---- Arrow ------------------------------------------------------------------------------------------
 * The C data and C stream interfaces, under the guards that the Arrow specification assigns to them. */

#ifndef ARROW_C_DATA_INTERFACE
#define ARROW_C_DATA_INTERFACE

#define ARROW_FLAG_DICTIONARY_ORDERED 1
#define ARROW_FLAG_NULLABLE 2
#define ARROW_FLAG_MAP_KEYS_SORTED 4

struct ArrowSchema {
    const char *format;
    const char *name;
    const char *metadata;
    int64_t flags;
    int64_t n_children;
    struct ArrowSchema **children;
    struct ArrowSchema *dictionary;
    void (*release)(struct ArrowSchema *);
    void *private_data;
};

struct ArrowArray {
    int64_t length;
    int64_t null_count;
    int64_t offset;
    int64_t n_buffers;
    int64_t n_children;
    const void **buffers;
    struct ArrowArray **children;
    struct ArrowArray *dictionary;
    void (*release)(struct ArrowArray *);
    void *private_data;
};

#endif

#ifndef ARROW_C_STREAM_INTERFACE
#define ARROW_C_STREAM_INTERFACE

struct ArrowArrayStream {
    int (*get_schema)(struct ArrowArrayStream *, struct ArrowSchema *out);
    int (*get_next)(struct ArrowArrayStream *, struct ArrowArray *out);
    const char *(*get_last_error)(struct ArrowArrayStream *);
    void (*release)(struct ArrowArrayStream *);
    void *private_data;
};

#endif

/* ---- Errors -----------------------------------------------------------------------------------------
 * A call that can fail returns a status. If that is not VOLLEY_OK its outputs are untouched, and `err`,
 * which may be NULL, says why. */

typedef enum {
    VOLLEY_OK = 0,
    VOLLEY_BAD_ARGUMENT,    /* the caller broke a rule of this header */
    VOLLEY_BAD_MODEL,       /* the model is corrupt, or past a limit */
    VOLLEY_BAD_DATA,        /* the rows cannot be used as they are */
    VOLLEY_UNSUPPORTED,     /* valid, but not something that Volley does exactly */
    VOLLEY_FUNCTION_FAILED, /* a user's function failed, or broke its contract */
    VOLLEY_CANCELLED,
    VOLLEY_NO_MEMORY,
    VOLLEY_SYSTEM /* the operating system refused */
} volley_status;

typedef struct {
    char message[2048];
} volley_error;

/* ---- Functions -------------------------------------------------------------------------------------- */

/* Computes `result` from `batch`, a struct array of type `schema` with one column for each argument.
 *
 * `schema` and `batch` are borrowed. On success the caller owns `result`, which has the type that was
 * declared for the function. Several threads may call at once with the same `state`. */
typedef volley_status volley_function_call(void *state, const struct ArrowSchema *schema,
                                           const struct ArrowArray *batch, struct ArrowArray *result,
                                           volley_error *err);

typedef struct {
    volley_function_call *call;
    void *state;
} volley_function;

#include "volley/model.h"
#include "volley/udf.h"

#ifdef __cplusplus
}
#endif

#endif
