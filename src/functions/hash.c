/* Spark's hash() and xxhash64(). Each value's hash is the seed of the next, and nulls are skipped. */
#include "functions/kernel.h"

enum { SPARK_SEED = 42 };

typedef uint64_t (*hasher)(const uint8_t *bytes, int64_t size, uint64_t seed);

static uint32_t load32(const uint8_t *bytes)
{
    uint32_t word;
    memcpy(&word, bytes, sizeof word);
    return word;
}

static uint64_t load64(const uint8_t *bytes)
{
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    return word;
}

static uint32_t murmur_step(uint32_t state, uint32_t word)
{
    word *= 0xcc9e2d51;
    state ^= (word << 15 | word >> 17) * 0x1b873593;
    return (state << 13 | state >> 19) * 5 + 0xe6546b64;
}

/* MurmurHash3 for x86, except that each of the last bytes is a signed word of its own. */
static uint64_t murmur3(const uint8_t *bytes, int64_t size, uint64_t seed)
{
    uint32_t state = (uint32_t)seed;
    int64_t i = 0;
    for (; i + 4 <= size; i += 4) state = murmur_step(state, load32(bytes + i));
    for (; i < size; i++) state = murmur_step(state, bytes[i] < 0x80 ? bytes[i] : bytes[i] | 0xffffff00);
    state ^= (uint32_t)size;
    state = (state ^ state >> 16) * 0x85ebca6b;
    state = (state ^ state >> 13) * 0xc2b2ae35;
    return state ^ state >> 16;
}

static const uint64_t PRIME_1 = 0x9E3779B185EBCA87, PRIME_2 = 0xC2B2AE3D27D4EB4F,
                      PRIME_3 = 0x165667B19E3779F9, PRIME_4 = 0x85EBCA77C2B2AE63,
                      PRIME_5 = 0x27D4EB2F165667C5;

static uint64_t rotated(uint64_t value, int bits)
{
    return value << bits | value >> (64 - bits);
}

static uint64_t xx_round(uint64_t lane, uint64_t word)
{
    return rotated(lane + word * PRIME_2, 31) * PRIME_1;
}

static uint64_t xx_stripes(const uint8_t *bytes, int64_t size, uint64_t seed)
{
    uint64_t lanes[] = {seed + PRIME_1 + PRIME_2, seed + PRIME_2, seed, seed - PRIME_1};
    for (int64_t word = 0; word < size / 8; word++)
        lanes[word % 4] = xx_round(lanes[word % 4], load64(bytes + word * 8));
    uint64_t state =
        rotated(lanes[0], 1) + rotated(lanes[1], 7) + rotated(lanes[2], 12) + rotated(lanes[3], 18);
    for (int i = 0; i < 4; i++) state = (state ^ xx_round(0, lanes[i])) * PRIME_1 + PRIME_4;
    return state;
}

static uint64_t xxh64(const uint8_t *bytes, int64_t size, uint64_t seed)
{
    int64_t i = size - size % 32;
    uint64_t state = (i ? xx_stripes(bytes, i, seed) : seed + PRIME_5) + (uint64_t)size;
    for (; i + 8 <= size; i += 8)
        state = rotated(state ^ xx_round(0, load64(bytes + i)), 27) * PRIME_1 + PRIME_4;
    for (; i + 4 <= size; i += 4)
        state = rotated(state ^ load32(bytes + i) * PRIME_1, 23) * PRIME_2 + PRIME_3;
    for (; i < size; i++) state = rotated(state ^ bytes[i] * PRIME_5, 11) * PRIME_1;
    state = (state ^ state >> 33) * PRIME_2;
    state = (state ^ state >> 29) * PRIME_3;
    return state ^ state >> 32;
}

static uint64_t hash_integer(hasher hash, int64_t value, int width, uint64_t seed)
{
    uint8_t bytes[8];
    for (int i = 0; i < 8; i++) bytes[i] = (uint8_t)((uint64_t)value >> 8 * i);
    return hash(bytes, width == 8 ? 8 : 4, seed);
}

static uint64_t hash_real(hasher hash, double value, int width, uint64_t seed)
{
    value = isnan(value) ? NAN : value == 0 ? 0 : value;
    float narrow = (float)value;
    uint32_t narrow_bits;
    int64_t bits;
    memcpy(&narrow_bits, &narrow, sizeof narrow_bits);
    memcpy(&bits, &value, sizeof bits);
    return hash_integer(hash, width == 8 ? bits : narrow_bits, width, seed);
}

/* As the bytes of a Java BigInteger: the fewest that hold the sign, the most significant first. */
static uint64_t hash_big_integer(hasher hash, volley_int128 value, uint64_t seed)
{
    uint8_t bytes[16];
    int first = 16;
    do {
        bytes[--first] = (uint8_t)value;
        value >>= 8;
    } while (value != (bytes[first] & 0x80 ? -1 : 0));
    return hash(bytes + first, 16 - first, seed);
}

/* The type of a column and of each of its parts, parents first. */
typedef struct {
    volley_type type;
    int64_t n_nodes; /* itself and all its parts */
} node;

static int64_t describe(const struct ArrowSchema *schema, node *out)
{
    int64_t count = 1;
    for (int64_t i = 0; i < schema->n_children; i++)
        count += describe(schema->children[i], out ? out + count : NULL);
    if (out) *out = (node){volley_type_of(schema), count};
    return count;
}

static uint64_t hash_value(hasher hash, const node *column, const struct ArrowArray *array, int64_t row,
                           uint64_t seed)
{
    if (!volley_is_valid(array, row)) return seed;
    volley_type type = column->type;
    switch (type.kind) {
    case VOLLEY_TYPE_FLOAT: return hash_real(hash, volley_double_at(type, array, row), type.width, seed);
    case VOLLEY_TYPE_DECIMAL:
        if (type.precision > 18) return hash_big_integer(hash, volley_unscaled_at(array, row), seed);
        return hash_integer(hash, (int64_t)volley_unscaled_at(array, row), 8, seed);
    case VOLLEY_TYPE_STRING:
    case VOLLEY_TYPE_BINARY: {
        volley_text text = volley_text_at(type, array, row);
        return hash((const uint8_t *)text.data, text.size, seed);
    }
    case VOLLEY_TYPE_LIST:
        for (int64_t i = volley_offset_at(array, type.width, row);
             i < volley_offset_at(array, type.width, row + 1); i++)
            seed = hash_value(hash, column + 1, array->children[0], i, seed);
        return seed;
    case VOLLEY_TYPE_STRUCT:
        column++;
        for (int64_t i = 0; i < array->n_children; i++, column += column->n_nodes)
            seed = hash_value(hash, column, array->children[i], array->offset + row, seed);
        return seed;
    default: return hash_integer(hash, volley_int_at(type, array, row), type.width, seed);
    }
}

static volley_status hash_row(volley_call *call, hasher hash)
{
    if (call->row == 0) {
        int64_t count = 0;
        for (int i = 0; i < call->n_args; i++) count += describe(call->args[i].schema, NULL);
        node *next = volley_scratch(call, (size_t)count * sizeof *next);
        if (!next) return volley_no_memory(call->err);
        for (int i = 0; i < call->n_args; i++) next += describe(call->args[i].schema, next);
    }
    uint64_t state = SPARK_SEED;
    const node *column = (const void *)call->scratch.data;
    for (int i = 0; i < call->n_args; i++, column += column->n_nodes)
        state = hash_value(hash, column, call->args[i].array, call->row, state);
    return volley_give_int(call, (int64_t)state);
}

static volley_status hash(volley_call *call)
{
    return hash_row(call, murmur3);
}

static volley_status xxhash64(volley_call *call)
{
    return hash_row(call, xxh64);
}

const volley_kernel volley_hash_kernels[] = {{"hash", hash, true}, {"xxhash64", xxhash64, true}, {0}};
