/* The part of PCRE2's 8-bit API that Volley needs. The system's library is found at run time, so that
 * building needs no header. */
#ifndef VOLLEY_PYTHON_FUNCTIONS_PCRE2_H
#define VOLLEY_PYTHON_FUNCTIONS_PCRE2_H

#include <stddef.h>
#include <stdint.h>

enum {
    PCRE2_AUTO_CALLOUT = 0x4,
    PCRE2_NO_JIT = 0x2000,
    PCRE2_UTF = 0x80000,
    PCRE2_NO_UTF_CHECK = 0x40000000,
    PCRE2_JIT_COMPLETE = 1,
    PCRE2_AUTO_CALLOUT_NUMBER = 255,
    PCRE2_ERROR_NOMATCH = -1,
    PCRE2_ERROR_CALLOUT = -37,
    PCRE2_ERROR_JIT_STACKLIMIT = -46
};

/* Its first members. */
typedef struct {
    uint32_t version, callout_number, capture_top, capture_last;
    const size_t *offset_vector;
    const char *mark, *subject;
    size_t subject_length, start_match, current_position;
} pcre2_callout_block;

/* clang-format off */
#define VOLLEY_PCRE2_FUNCTIONS(F) \
    F(void *, compile, (const char *pattern, size_t size, uint32_t options, int *error, size_t *error_at, void *context)) \
    F(int, jit_compile, (void *code, uint32_t options)) \
    F(void, code_free, (void *code)) \
    F(int, get_error_message, (int error, char *message, size_t size)) \
    F(int, substring_number_from_name, (const void *code, const char *name)) \
    F(void *, match_data_create_from_pattern, (const void *code, void *context)) \
    F(size_t *, get_ovector_pointer, (void *data)) \
    F(uint32_t, get_ovector_count, (void *data)) \
    F(void, match_data_free, (void *data)) \
    F(void *, match_context_create, (void *general)) \
    F(int, set_callout, (void *context, int (*callout)(pcre2_callout_block *, void *), void *state)) \
    F(int, set_match_limit, (void *context, uint32_t limit)) \
    F(int, set_depth_limit, (void *context, uint32_t limit)) \
    F(void, match_context_free, (void *context)) \
    F(int, match, (const void *code, const char *text, size_t size, size_t start, uint32_t options, void *data, void *context))
/* clang-format on */

typedef struct {
#define VOLLEY_PCRE2_MEMBER(result, name, parameters) __typeof__(result parameters) *(name);
    VOLLEY_PCRE2_FUNCTIONS(VOLLEY_PCRE2_MEMBER)
} volley_pcre2_api;

#endif
