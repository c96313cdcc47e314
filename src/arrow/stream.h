/* An ArrowArrayStream over a pair of functions. */
#ifndef VOLLEY_ARROW_STREAM_H
#define VOLLEY_ARROW_STREAM_H

#include "volley.h"

typedef struct {
    /* `out` comes zeroed, and stays so at the end of the stream. */
    volley_status (*next)(void *state, struct ArrowArray *out, volley_error *err);
    void (*free)(void *state);
    void *state;
} volley_source;

/* Copies `schema`, and consumes `source` even on failure. */
volley_status volley_stream_init(struct ArrowArrayStream *stream, const struct ArrowSchema *schema,
                                 volley_source source, volley_error *err);

/* The schema of a stream of struct arrays. */
volley_status volley_stream_schema(struct ArrowArrayStream *stream, struct ArrowSchema *out,
                                   volley_error *err);

/* What a stream says of the failure that it reported with `code`. */
const char *volley_stream_failure(struct ArrowArrayStream *stream, int code);

static inline struct ArrowArrayStream volley_stream_move(struct ArrowArrayStream *source)
{
    struct ArrowArrayStream moved = *source;
    source->release = NULL;
    return moved;
}

#endif
