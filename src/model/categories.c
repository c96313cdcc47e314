#include "model/categories.h"

#include "base/error.h"

enum { EXACT_TEXT_SIZE = 7 };

static uint64_t load(const uint8_t *bytes, size_t size)
{
    uint64_t word = 0;
    memcpy(&word, bytes, size);
    return word;
}

static uint64_t mix(uint64_t word, uint64_t multiplier)
{
    word *= multiplier;
    return word ^ word >> 29;
}

uint64_t volley_hash_multiplier(void)
{
    static const char placed_at_random;
    return mix(mix((uintptr_t)&placed_at_random, 0x9E3779B97F4A7C15), 0xD6E8FEB86659FD93) | 1;
}

static inline uint64_t digest(const uint8_t *bytes, size_t size, uint64_t multiplier)
{
    uint64_t tag = (uint64_t)size << 56;
    if (size == 0) return 0;
    if (size < 4) return tag | bytes[0] | (uint64_t)bytes[size / 2] << 8 | (uint64_t)bytes[size - 1] << 16;
    if (size <= EXACT_TEXT_SIZE) return tag | load(bytes, 4) | load(bytes + size - 4, 4) << 8 * (size - 4);
    uint64_t state = size;
    for (size_t at = 0; at + 8 < size; at += 8) state = mix(state ^ load(bytes + at, 8), multiplier);
    return mix(state ^ load(bytes + size - 8, 8), multiplier) | (uint64_t)1 << 63;
}

uint64_t volley_digest(const void *bytes, size_t size, uint64_t multiplier)
{
    return digest(bytes, size, multiplier);
}

static uint64_t real_key(double value)
{
    value += 0.0; /* makes the two zeroes one */
    return load((const uint8_t *)&value, sizeof value);
}

static bool has_text(const volley_values *values, int32_t place, const char *text, size_t size)
{
    const int64_t *offsets = values->integers + place;
    return (size_t)(offsets[1] - offsets[0]) == size && memcmp(values->text + offsets[0], text, size) == 0;
}

/* The slot that holds the key, or the free one where it belongs. Numbers have a `size` of 0. */
static inline volley_category_slot *find(const volley_category_index *index, uint64_t key, const char *text,
                                         size_t size)
{
    uint64_t last = UINT64_MAX >> index->shift;
    for (uint64_t at = mix(key, index->multiplier) * index->multiplier >> index->shift;;
         at = (at + 1) & last) {
        volley_category_slot *slot = &index->slots[at];
        if (!slot->place) return slot;
        if (slot->key == key &&
            (size <= EXACT_TEXT_SIZE || has_text(index->values, slot->place - 1, text, size)))
            return slot;
    }
}

volley_status volley_category_index_init(volley_category_index *index, const volley_values *values,
                                         volley_arena *arena, volley_error *err)
{
    /* A second probe is a mispredicted branch, so tables that stay in cache are kept nearly empty. */
    int64_t wanted = (int64_t)values->count * (values->count <= 256 ? 16 : 3);
    int bits = 64 - __builtin_clzll((uint64_t)wanted - 1);
    *index =
        (volley_category_index){.values = values, .multiplier = volley_hash_multiplier(), .shift = 64 - bits};
    if (!VOLLEY_ALLOC(arena, index->slots, (size_t)1 << bits)) return volley_no_memory(err);
    for (int32_t i = 0; i < values->count; i++) {
        const char *text = values->kind == VOLLEY_TEXTS ? values->text + values->integers[i] : NULL;
        size_t size = text ? (size_t)(values->integers[i + 1] - values->integers[i]) : 0;
        uint64_t key = text                           ? volley_digest(text, size, index->multiplier)
                       : values->kind == VOLLEY_REALS ? real_key(values->reals[i])
                                                      : (uint64_t)values->integers[i];
        volley_category_slot *slot = find(index, key, text, size);
        if (slot->place) return volley_fail(err, VOLLEY_BAD_MODEL, "a feature lists one category twice");
        *slot = (volley_category_slot){key, i + 1};
    }
    return VOLLEY_OK;
}

int32_t volley_find_integer(const volley_category_index *index, int64_t value)
{
    uint64_t key = index->values->kind == VOLLEY_REALS ? real_key((double)value) : (uint64_t)value;
    return find(index, key, NULL, 0)->place - 1;
}

int32_t volley_find_real(const volley_category_index *index, double value)
{
    if (index->values->kind == VOLLEY_REALS) return find(index, real_key(value), NULL, 0)->place - 1;
    bool is_integer = value >= -0x1p63 && value < 0x1p63 && (double)(int64_t)value == value;
    return is_integer ? find(index, (uint64_t)(int64_t)value, NULL, 0)->place - 1 : -1;
}

int32_t volley_find_text(const volley_category_index *index, const char *text, size_t size)
{
    return find(index, digest((const uint8_t *)text, size, index->multiplier), text, size)->place - 1;
}
