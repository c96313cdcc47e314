/* Formula: a row function that only calculates, as steps over registers. worker/formulas.py writes it. */
#include "python/values/append.h"
#include "python/values/numerics.h"

/* Those from NEGATE on take only numbers. */
/* clang-format off */
#define OPERATIONS(X) \
    X(RETURN, "return") X(JUMP, "jump") X(JUMP_IF, "jump if") X(JUMP_UNLESS, "jump unless") \
    X(MOVE, "move") X(IS_NONE, "is None") X(NOT, "not") X(BOOL, "bool") \
    X(NEGATE, "negate") X(ADD, "+") X(SUBTRACT, "-") X(MULTIPLY, "*") X(DIVIDE, "/") \
    X(FLOOR_DIVIDE, "//") X(MODULO, "%") X(POWER, "**") X(AND, "&") X(OR, "|") X(XOR, "^") \
    X(LESS, "<") X(AT_MOST, "<=") X(EQUAL, "==") X(UNEQUAL, "!=") X(GREATER, ">") X(AT_LEAST, ">=") \
    X(MIN, "min") X(MAX, "max") X(ABS, "abs") X(FLOAT, "float") X(INT, "int") X(ROUND, "round") \
    X(FLOOR, "floor") X(CEIL, "ceil") X(IS_NAN, "isnan") X(EXP, "exp") X(LOG, "log") X(LOG1P, "log1p") \
    X(LOG2, "log2") X(LOG10, "log10") X(SQRT, "sqrt") X(SIN, "sin") X(COS, "cos") X(TANH, "tanh")
/* clang-format on */
#define AS_CONSTANT(constant, name) constant,
#define AS_NAME(constant, name) name,

typedef enum { OPERATIONS(AS_CONSTANT) N_OPERATIONS } operation;
static const char *const NAMES[] = {OPERATIONS(AS_NAME)};

typedef struct step {
    operation operation;
    const numeric *a, *b; /* the same, if it takes one */
    numeric *result;
    const struct step *target; /* of a jump */
} step;

typedef struct {
    const volley_py_column *column;
    numeric *value;
} input;

struct volley_formula {
    PyObject ob_base;
    PyObject *sources; /* which keeps the columns */
    numeric *registers;
    step *steps;
    input *inputs;
    Py_ssize_t n_inputs;
    int64_t length; /* of the shortest column */
};

#define COMPARISONS(x, y)                                                                                    \
    case LESS: return set_whole(out, NUMERIC_BOOL, (x) < (y));                                               \
    case AT_MOST: return set_whole(out, NUMERIC_BOOL, (x) <= (y));                                           \
    case EQUAL: return set_whole(out, NUMERIC_BOOL, (x) == (y));                                             \
    case UNEQUAL: return set_whole(out, NUMERIC_BOOL, (x) != (y));                                           \
    case GREATER: return set_whole(out, NUMERIC_BOOL, (x) > (y));                                            \
    case AT_LEAST: return set_whole(out, NUMERIC_BOOL, (x) >= (y));                                          \
    case MIN: *out = (y) < (x) ? *b : *a; return true;                                                       \
    case MAX: *out = (y) > (x) ? *b : *a; return true

static inline bool on_reals(operation what, const numeric *a, const numeric *b, numeric *out)
{
    double x = real_of(a), y = real_of(b), unused;
    if (what >= LESS && what <= MAX && !(is_exact_as_real(a) && is_exact_as_real(b))) return false;
    out->kind = NUMERIC_FLOAT;
    switch (what) {
        COMPARISONS(x, y);
    case NEGATE: return set_real(out, -x);
    case ADD: return set_real(out, x + y);
    case SUBTRACT: return set_real(out, x - y);
    case MULTIPLY: return set_real(out, x * y);
    case DIVIDE: return y != 0 && set_real(out, x / y);
    case FLOOR_DIVIDE: return divide_reals(x, y, &out->real, &unused);
    case MODULO: return divide_reals(x, y, &unused, &out->real);
    case POWER: return raise_real(x, y, &out->real);
    case ABS: return set_real(out, fabs(x));
    case FLOAT: return set_real(out, x);
    case INT: return set_rounded(out, a, trunc);
    case ROUND: return set_rounded(out, a, nearbyint);
    case FLOOR: return set_rounded(out, a, floor);
    case CEIL: return set_rounded(out, a, ceil);
    case IS_NAN: return set_whole(out, NUMERIC_BOOL, isnan(x) != 0);
    case EXP: return set_finite(out, exp(x));
    case LOG: return set_finite(out, log(x));
    case LOG1P: return set_finite(out, log1p(x));
    case LOG2: return set_finite(out, log2(x));
    case LOG10: return set_finite(out, log10(x));
    case SQRT: return set_finite(out, sqrt(x));
    case SIN: return set_finite(out, sin(x));
    case COS: return set_finite(out, cos(x));
    case TANH: return set_finite(out, tanh(x));
    default: return false;
    }
}

/* Sets `as_reals` for what Python does in floating point. */
static inline bool on_wholes(operation what, const numeric *a, const numeric *b, numeric *out, bool *as_reals)
{
    int64_t x = a->whole, y = b->whole, unused;
    out->kind = NUMERIC_INT;
    switch (what) {
        COMPARISONS(x, y);
    case NEGATE: return !__builtin_sub_overflow(0, x, &out->whole);
    case ADD: return !__builtin_add_overflow(x, y, &out->whole);
    case SUBTRACT: return !__builtin_sub_overflow(x, y, &out->whole);
    case MULTIPLY: return !__builtin_mul_overflow(x, y, &out->whole);
    case FLOOR_DIVIDE: return divide_wholes(x, y, &out->whole, &unused);
    case MODULO: return divide_wholes(x, y, &unused, &out->whole);
    case AND: return set_whole(out, a->kind | b->kind, x & y);
    case OR: return set_whole(out, a->kind | b->kind, x | y);
    case XOR: return set_whole(out, a->kind | b->kind, x ^ y);
    case ABS: return x != INT64_MIN && set_whole(out, NUMERIC_INT, x < 0 ? -x : x);
    case POWER: *as_reals = y < 0; return y >= 0 && raise_whole(x, y, &out->whole);
    case DIVIDE: *as_reals = is_exact_as_real(a) && is_exact_as_real(b); return false;
    default: *as_reals = true; return false;
    }
}

static inline bool calculate(const step *at)
{
    unsigned kinds = at->a->kind | at->b->kind;
    bool as_reals = kinds >= NUMERIC_FLOAT;
    if (kinds >= NUMERIC_NONE) return false;
    return (!as_reals && on_wholes(at->operation, at->a, at->b, at->result, &as_reals)) ||
           (as_reals && on_reals(at->operation, at->a, at->b, at->result));
}

/* NULL if only the function itself can tell. */
static inline const numeric *run_steps(const step *next)
{
    for (;;) {
        const step *at = next++;
        if (at->operation >= NEGATE) {
            if (!calculate(at)) return NULL;
            continue;
        }
        switch (at->operation) {
        case RETURN: return at->a;
        case JUMP: next = at->target; break;
        case JUMP_IF: next = truth_of(at->a) ? at->target : next; break;
        case JUMP_UNLESS: next = truth_of(at->a) ? next : at->target; break;
        case MOVE: *at->result = *at->a; break;
        case IS_NONE: set_whole(at->result, NUMERIC_BOOL, at->a->kind == NUMERIC_NONE); break;
        default: set_whole(at->result, NUMERIC_BOOL, truth_of(at->a) == (at->operation == BOOL)); break;
        }
    }
}

static inline void load(const input *from, int64_t row)
{
    const struct ArrowArray *array = &from->column->array;
    volley_type type = from->column->field.type;
    int64_t at = array->offset + row;
    if (!volley_is_valid(array, row))
        set_whole(from->value, NUMERIC_NONE, 0);
    else if (type.kind == VOLLEY_TYPE_FLOAT)
        set_real(from->value, volley_load_real(array->buffers[1], type.width, at));
    else if (type.kind == VOLLEY_TYPE_INT)
        set_whole(from->value, NUMERIC_INT, volley_load_integer(array->buffers[1], type.width, at));
    else
        set_whole(from->value, NUMERIC_BOOL, volley_bit(array->buffers[1], at));
}

static inline int write_numeric(const volley_field *field, volley_builder *out, const numeric *value)
{
    switch (value->kind) {
    case NUMERIC_FLOAT: return volley_write_real(field, out, value->real);
    case NUMERIC_INT:
        return field->type.kind == VOLLEY_TYPE_INT && field->type.width == 8
                   ? volley_append_int64(out, value->whole)
                   : volley_write_integer(field, out, value->whole);
    case NUMERIC_BOOL: return volley_write_bool(field, out, value->whole);
    default: return volley_write_null(field, out);
    }
}

int64_t volley_formula_run(volley_formula *formula, int64_t row, int64_t end, volley_py_builder *results)
{
    for (end = end < formula->length ? end : formula->length; row < end; row++) {
        for (Py_ssize_t i = 0; i < formula->n_inputs; i++) load(&formula->inputs[i], row);
        const numeric *value = run_steps(formula->steps);
        if (!value) break;
        if (write_numeric(&results->field, &results->rows, value) < 0) return -1;
    }
    return row;
}

static bool read_source(volley_formula *formula, PyObject *source, numeric *value)
{
    if (source == Py_None) return set_whole(value, NUMERIC_NONE, 0);
    if (PyFloat_Check(source)) return set_real(value, PyFloat_AS_DOUBLE(source));
    if (Py_IS_TYPE(source, &volley_column_type)) {
        const volley_py_column *column = (const volley_py_column *)source;
        volley_type_kind kind = column->field.type.kind;
        formula->inputs[formula->n_inputs++] = (input){column, value};
        if (column->array.length < formula->length) formula->length = column->array.length;
        if (kind == VOLLEY_TYPE_BOOL || kind == VOLLEY_TYPE_INT || kind == VOLLEY_TYPE_FLOAT) return true;
    }
    set_whole(value, PyBool_Check(source) ? NUMERIC_BOOL : NUMERIC_INT, PyLong_AsLongLong(source));
    return !PyErr_Occurred();
}

/* Jumps go forward and the last step returns, so every row comes to an end. */
static bool read_step(volley_formula *formula, PyObject *steps, Py_ssize_t index)
{
    const char *name;
    Py_ssize_t result, a, b;
    if (!PyArg_Parse(PyTuple_GET_ITEM(steps, index), "(snnn)", &name, &result, &a, &b)) return false;
    int what = 0;
    while (what < N_OPERATIONS && strcmp(name, NAMES[what]) != 0) what++;
    size_t n_steps = (size_t)PyTuple_GET_SIZE(steps),
           n_registers = (size_t)PyTuple_GET_SIZE(formula->sources);
    bool jumps = what >= JUMP && what <= JUMP_UNLESS;
    if (what == N_OPERATIONS || (size_t)a >= n_registers || (size_t)b >= n_registers ||
        (size_t)result >= (jumps ? n_steps : n_registers) || (jumps && result <= index) ||
        ((size_t)index + 1 == n_steps && what != RETURN)) {
        PyErr_Format(PyExc_ValueError, "step %zd of the formula is malformed", index);
        return false;
    }
    numeric *registers = formula->registers;
    formula->steps[index] = (step){(operation)what, registers + a, registers + b,
                                   jumps ? NULL : registers + result, jumps ? formula->steps + result : NULL};
    return true;
}

static PyObject *new_formula(PyTypeObject *type, PyObject *arguments, PyObject *Py_UNUSED(keywords))
{
    PyObject *sources, *steps;
    if (!PyArg_ParseTuple(arguments, "O!O!", &PyTuple_Type, &sources, &PyTuple_Type, &steps)) return NULL;
    Py_ssize_t n_registers = PyTuple_GET_SIZE(sources), n_steps = PyTuple_GET_SIZE(steps);
    if (n_steps == 0) return PyErr_Format(PyExc_ValueError, "a formula needs a step");
    volley_formula *formula = (volley_formula *)type->tp_alloc(type, 0);
    if (!formula) return NULL;
    formula->sources = Py_NewRef(sources);
    formula->length = INT64_MAX;
    formula->registers = PyMem_New(numeric, n_registers);
    formula->inputs = PyMem_New(input, n_registers);
    formula->steps = PyMem_New(step, n_steps);
    bool fine = (formula->registers && formula->inputs && formula->steps) || PyErr_NoMemory();
    for (Py_ssize_t i = 0; fine && i < n_registers; i++)
        fine = read_source(formula, PyTuple_GET_ITEM(sources, i), &formula->registers[i]);
    for (Py_ssize_t i = 0; fine && i < n_steps; i++) fine = read_step(formula, steps, i);
    if (!fine) Py_CLEAR(formula);
    return (PyObject *)formula;
}

static void free_formula(PyObject *self)
{
    volley_formula *formula = (volley_formula *)self;
    Py_XDECREF(formula->sources);
    PyMem_Free(formula->registers);
    PyMem_Free(formula->inputs);
    PyMem_Free(formula->steps);
    Py_TYPE(self)->tp_free(self);
}

PyTypeObject volley_formula_type = {
    PyVarObject_HEAD_INIT(NULL, 0).tp_name = "volley._native.values.Formula",
    .tp_basicsize = sizeof(volley_formula),
    .tp_new = new_formula,
    .tp_dealloc = free_formula,
};
