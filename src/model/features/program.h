/* The bytes of a transform, as python/volley/models/convert/columns.py writes them: the header, then the
 * tables, the steps, the blocks and their members, end to end.
 *
 * scikit-learn rounds after each step to the type of the block of columns that the step was given, and
 * that type depends on the data. So a step names its block, and blocks are typed when inputs are bound. */
#ifndef VOLLEY_MODEL_FEATURES_PROGRAM_H
#define VOLLEY_MODEL_FEATURES_PROGRAM_H

#include <stdint.h>

enum {
    VOLLEY_MAX_STEPS = 7, /* of one column: its mode has a bit for each */
    VOLLEY_MAX_BLOCKS = 1 << 14
};

typedef struct {
    int32_t n_table_values, n_steps, n_blocks, n_members;
} volley_program_header;

typedef enum {
    VOLLEY_STEP_FILL,         /* x is the marker a, which may be NaN ? b : x */
    VOLLEY_STEP_INDICATE,     /* x is the marker a ? 1 : 0 */
    VOLLEY_STEP_STANDARDISE,  /* (x - a) / b, with a and b rounded to the block's type first */
    VOLLEY_STEP_SHIFT_DIVIDE, /* (x - a) / b */
    VOLLEY_STEP_MULTIPLY_ADD, /* x * a + b */
    VOLLEY_STEP_CLIP,         /* to [a, b] */
    VOLLEY_STEP_LOOK_UP,      /* x is a code below b, in the table that starts at a */
    VOLLEY_STEP_COUNT
} volley_step_kind;

typedef struct {
    double a, b;
    int32_t column; /* steps are sorted by it */
    int32_t kind;
    int32_t block;
    uint32_t refusals; /* VOLLEY_REFUSE_MISSING and VOLLEY_REFUSE_INFINITE, for the step's input */
} volley_step;

/* NumPy promotes to float32 when a block has one and nothing wider; bytes and shorts count for nothing. */
enum { VOLLEY_HAS_FLOAT32 = 1, VOLLEY_HAS_WIDER = 2, VOLLEY_BECOMES_FLOAT = 4 };

/* A member is the number of an input, or the count of inputs plus the number of an earlier block. */
typedef struct {
    int32_t end; /* its members follow those of the block before, up to here */
    uint32_t flags;
} volley_type_block;

#endif
