#include "arrow/stream.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "arrow/array.h"
#include "arrow/schema.h"
#include "base/error.h"

typedef struct {
    struct ArrowSchema schema;
    volley_source source;
    volley_error err;
} stream_state;

static int code_of(volley_status status)
{
    switch (status) {
    case VOLLEY_OK: return 0;
    case VOLLEY_CANCELLED: return ECANCELED;
    case VOLLEY_NO_MEMORY: return ENOMEM;
    case VOLLEY_SYSTEM: return EIO;
    default: return EINVAL;
    }
}

static int get_schema(struct ArrowArrayStream *stream, struct ArrowSchema *out)
{
    stream_state *state = stream->private_data;
    return code_of(volley_schema_copy(&state->schema, NULL, out, &state->err));
}

static int get_next(struct ArrowArrayStream *stream, struct ArrowArray *out)
{
    stream_state *state = stream->private_data;
    *out = (struct ArrowArray){0};
    return code_of(state->source.next(state->source.state, out, &state->err));
}

static const char *get_last_error(struct ArrowArrayStream *stream)
{
    return ((stream_state *)stream->private_data)->err.message;
}

static void release(struct ArrowArrayStream *stream)
{
    stream_state *state = stream->private_data;
    state->source.free(state->source.state);
    volley_schema_reset(&state->schema);
    free(state);
    stream->release = NULL;
}

volley_status volley_stream_init(struct ArrowArrayStream *stream, const struct ArrowSchema *schema,
                                 volley_source source, volley_error *err)
{
    stream_state *state = calloc(1, sizeof *state);
    volley_status status =
        state ? volley_schema_copy(schema, NULL, &state->schema, err) : volley_no_memory(err);
    if (status) {
        source.free(source.state);
        free(state);
        return status;
    }
    state->source = source;
    *stream = (struct ArrowArrayStream){get_schema, get_next, get_last_error, release, state};
    return VOLLEY_OK;
}

const char *volley_stream_failure(struct ArrowArrayStream *stream, int code)
{
    const char *message = stream->get_last_error(stream);
    return message ? message : strerror(code);
}

volley_status volley_stream_schema(struct ArrowArrayStream *stream, struct ArrowSchema *out,
                                   volley_error *err)
{
    if (!stream->release) return volley_fail(err, VOLLEY_BAD_ARGUMENT, "the stream was already consumed");
    struct ArrowSchema schema;
    int code = stream->get_schema(stream, &schema);
    if (code) return volley_fail(err, VOLLEY_BAD_DATA, "%s", volley_stream_failure(stream, code));
    if (strcmp(schema.format, "+s") == 0) {
        *out = schema;
        return VOLLEY_OK;
    }
    volley_error_set(err, "expected a stream of struct arrays, found the Arrow format '%s'", schema.format);
    volley_schema_reset(&schema);
    return VOLLEY_BAD_ARGUMENT;
}
