#include "python/functions/matcher.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>

#include "python/functions/pcre2.h"

/* Machine code takes as long to make as this many short searches take without it. */
enum { SEARCHES_BEFORE_JIT = 32 };

static volley_pcre2_api pcre2;
static bool has_pcre2;

static void find_pcre2(void)
{
    void *library = dlopen("libpcre2-8.so.0", RTLD_NOW);
    has_pcre2 = library;
#define FIND(result, name, parameters)                                                                       \
    has_pcre2 = has_pcre2 && (*(void **)&pcre2.name = dlsym(library, "pcre2_" #name "_8"));
    VOLLEY_PCRE2_FUNCTIONS(FIND)
}

/* The last pattern that the kernel met. */
typedef struct {
    volley_text pattern;
    void *code, *data, *context;
    const size_t *spans; /* where each group starts and ends */
    int64_t n_groups, searches;
} program;

static void free_program(void *state)
{
    program *self = state;
    pcre2.match_data_free(self->data);
    pcre2.code_free(self->code);
    pcre2.match_context_free(self->context);
    free(self);
}

static int ascii_lower(char byte)
{
    return byte >= 'A' && byte <= 'Z' ? byte | 0x20 : byte;
}

/* PCRE2 calls this before each item of a pattern. A call with a number of its own follows a reference to that
 * group which ignores case, since Java ignores only that of ASCII letters. */
static int on_step(pcre2_callout_block *step, void *call)
{
    if (step->callout_number == PCRE2_AUTO_CALLOUT_NUMBER)
        return volley_is_stopped(call) ? PCRE2_ERROR_CALLOUT : 0;
    const size_t *span = step->offset_vector + 2 * (size_t)step->callout_number;
    size_t size = span[1] - span[0];
    if (size > step->current_position) return 1;
    const char *group = step->subject + span[0], *copy = step->subject + step->current_position - size;
    for (size_t i = 0; i < size; i++)
        if (ascii_lower(group[i]) != ascii_lower(copy[i])) return 1;
    return 0;
}

static volley_status fail_with(volley_call *call, int error)
{
    char message[200];
    pcre2.get_error_message(error, message, sizeof message);
    return volley_fail(call->err, VOLLEY_UNSUPPORTED, "Volley does not support this regular expression: %s.",
                       message);
}

static volley_status new_program(volley_call *call)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_pcre2);
    if (!has_pcre2)
        return volley_fail(call->err, VOLLEY_SYSTEM,
                           "This regular expression needs PCRE2: install libpcre2-8.so.0.");
    program *self = call->state = calloc(1, sizeof *self);
    if (!self) return volley_no_memory(call->err);
    call->free_state = free_program;
    self->context = pcre2.match_context_create(NULL);
    if (!self->context) return volley_no_memory(call->err);
    pcre2.set_callout(self->context, on_step, call);
    pcre2.set_match_limit(self->context, UINT32_MAX);
    pcre2.set_depth_limit(self->context, UINT32_MAX);
    return VOLLEY_OK;
}

static volley_status compile(volley_call *call, volley_text pattern)
{
    volley_status status = call->state ? VOLLEY_OK : new_program(call);
    if (status) return status;
    program *self = call->state;
    if (self->code && self->pattern.size == pattern.size &&
        memcmp(self->pattern.data, pattern.data, (size_t)pattern.size) == 0)
        return VOLLEY_OK;

    pcre2.match_data_free(self->data);
    pcre2.code_free(self->code);
    *self = (program){.pattern = pattern, .context = self->context};
    int error;
    size_t error_at;
    self->code = pcre2.compile(pattern.data, (size_t)pattern.size, PCRE2_UTF | PCRE2_AUTO_CALLOUT, &error,
                               &error_at, NULL);
    if (!self->code) return fail_with(call, error);
    self->data = pcre2.match_data_create_from_pattern(self->code, NULL);
    if (!self->data) return volley_no_memory(call->err);
    self->spans = pcre2.get_ovector_pointer(self->data);
    self->n_groups = pcre2.get_ovector_count(self->data);
    return VOLLEY_OK;
}

volley_matcher volley_matcher_start(volley_call *call, int64_t skipped)
{
    return (volley_matcher){.call = call,
                            .text = volley_text_after(volley_arg_text(call, 0), skipped),
                            .status = compile(call, volley_arg_text(call, 1))};
}

/* DuckDB has checked that the text is UTF-8. */
static int search(const volley_matcher *m, uint32_t options)
{
    const program *self = m->call->state;
    return pcre2.match(self->code, m->text.data, (size_t)m->text.size, (size_t)m->next,
                       options | PCRE2_NO_UTF_CHECK, self->data, self->context);
}

bool volley_matcher_find(volley_matcher *m)
{
    if (m->status || m->next > m->text.size) return false;
    program *self = m->call->state;
    if (++self->searches == SEARCHES_BEFORE_JIT) pcre2.jit_compile(self->code, PCRE2_JIT_COMPLETE);
    int outcome = search(m, 0);
    if (outcome == PCRE2_ERROR_JIT_STACKLIMIT) outcome = search(m, PCRE2_NO_JIT);
    if (outcome < PCRE2_ERROR_NOMATCH)
        m->status =
            outcome == PCRE2_ERROR_CALLOUT ? volley_fail_as_stopped(m->call) : fail_with(m->call, outcome);
    if (outcome < 0) return false;
    m->start = (int64_t)self->spans[0];
    m->next = m->end = (int64_t)self->spans[1];
    if (m->start == m->end)
        m->next +=
            m->end < m->text.size ? volley_first_characters(volley_text_after(m->text, m->end), 1).size : 1;
    return true;
}

bool volley_matcher_group(const volley_matcher *m, int64_t number, volley_text *out)
{
    const program *self = m->call->state;
    if (number < 0 || number >= self->n_groups) return false;
    size_t start = self->spans[2 * number], end = self->spans[2 * number + 1];
    *out = start < end ? (volley_text){m->text.data + start, (int64_t)(end - start)} : (volley_text){"", 0};
    return true;
}

int volley_matcher_group_named(const volley_matcher *m, volley_text name)
{
    const program *self = m->call->state;
    const char *terminated = volley_terminated(m->call, name);
    return terminated ? pcre2.substring_number_from_name(self->code, terminated) : -1;
}
