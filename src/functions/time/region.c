#include "functions/time/region.h"

#include <ctype.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#include "functions/time/calendar.h"

enum { LONGEST_NAME = 63, LARGEST_FILE = 1 << 16, HEADER_SIZE = 44, TYPE_SIZE = 6 };

/* When the clocks change each year: on the `week`th `weekday` of `month`, where week 5 is the last. */
typedef struct {
    int64_t month, week, weekday, seconds;
} yearly_change;

typedef struct {
    int64_t instant;
    int32_t offset;
} transition;

struct volley_region {
    const volley_region *next;
    char name[LONGEST_NAME + 1];
    bool has_summer; /* whether the next three hold after the last transition */
    int32_t winter, summer;
    yearly_change changes[2];
    size_t n_transitions;
    transition transitions[]; /* the first is at the start of time */
};

static int64_t big_endian(const char *bytes, int size)
{
    uint64_t value = (uint8_t)bytes[0] & 0x80 ? UINT64_MAX : 0;
    for (int i = 0; i < size; i++) value = value << 8 | (uint8_t)bytes[i];
    return (int64_t)value;
}

typedef struct {
    size_t n_transitions, n_types, size;
} block;

static bool read_header(volley_scanner *file, size_t time_size, block *out)
{
    enum { UNIVERSAL, STANDARD, LEAPS, TRANSITIONS, TYPES, LETTERS, N_COUNTS };
    if (volley_scan_left(file) < HEADER_SIZE || memcmp(file->at, "TZif", 4) != 0) return false;
    size_t n[N_COUNTS];
    for (size_t i = 0; i < N_COUNTS; i++) n[i] = (uint32_t)big_endian(file->at + 20 + 4 * i, 4);
    file->at += HEADER_SIZE;
    *out = (block){.n_transitions = n[TRANSITIONS],
                   .n_types = n[TYPES],
                   .size = n[TRANSITIONS] * (time_size + 1) + n[TYPES] * TYPE_SIZE + n[LETTERS] +
                           n[LEAPS] * (time_size + 4) + n[STANDARD] + n[UNIVERSAL]};
    return out->n_types > 0 && out->size <= volley_scan_left(file);
}

static void skip_abbreviation(volley_scanner *rule)
{
    if (volley_scan_char(rule, '<'))
        while (rule->at < rule->end && !volley_scan_char(rule, '>')) rule->at++;
    else
        while (rule->at < rule->end && isalpha((uint8_t)*rule->at)) rule->at++;
}

static bool read_clock(volley_scanner *rule, int64_t *out)
{
    int64_t sign = volley_scan_sign(rule) < 0 ? -1 : 1, hours = 0, minutes = 0, seconds = 0;
    if (!volley_scan_number(rule, 1, 3, &hours)) return false;
    if (volley_scan_char(rule, ':') && !volley_scan_number(rule, 1, 2, &minutes)) return false;
    if (volley_scan_char(rule, ':') && !volley_scan_number(rule, 1, 2, &seconds)) return false;
    *out = sign * (hours * 3600 + minutes * 60 + seconds);
    return true;
}

static bool read_change(volley_scanner *rule, yearly_change *change)
{
    change->seconds = INT64_C(2) * 3600;
    return volley_scan_word(rule, ",M") && volley_scan_number(rule, 1, 2, &change->month) &&
           change->month >= 1 && change->month <= 12 && volley_scan_char(rule, '.') &&
           volley_scan_number(rule, 1, 1, &change->week) && volley_scan_char(rule, '.') &&
           volley_scan_number(rule, 1, 1, &change->weekday) &&
           (!volley_scan_char(rule, '/') || read_clock(rule, &change->seconds));
}

/* A rule such as "CET-1CEST,M3.5.0,M10.5.0/3", whose offsets count westward. */
static bool read_rule(volley_scanner rule, volley_region *region)
{
    int64_t winter = 0;
    if (!memchr(rule.at, ',', volley_scan_left(&rule))) return true;
    volley_scan_char(&rule, '\n');
    skip_abbreviation(&rule);
    if (!read_clock(&rule, &winter)) return false;
    skip_abbreviation(&rule);
    int64_t summer = winter - 3600;
    read_clock(&rule, &summer);
    region->has_summer = true;
    region->winter = (int32_t)-winter;
    region->summer = (int32_t)-summer;
    return read_change(&rule, &region->changes[0]) && read_change(&rule, &region->changes[1]);
}

static volley_region *parse(volley_scanner file)
{
    block data;
    if (!read_header(&file, 4, &data)) return NULL;
    file.at += data.size; /* the same history comes again with 64-bit times */
    if (!read_header(&file, 8, &data)) return NULL;

    volley_region *region = calloc(1, sizeof *region + (data.n_transitions + 1) * sizeof(transition));
    if (!region) return NULL;
    const char *indices = file.at + 8 * data.n_transitions, *types = indices + data.n_transitions;
    region->n_transitions = data.n_transitions + 1;
    region->transitions[0] = (transition){INT64_MIN, (int32_t)big_endian(types, 4)};
    bool valid = read_rule((volley_scanner){file.at + data.size, file.end}, region);
    for (size_t i = 0; valid && i < data.n_transitions; i++) {
        size_t type = (uint8_t)indices[i];
        valid = type < data.n_types;
        if (valid)
            region->transitions[i + 1] = (transition){big_endian(file.at + 8 * i, 8),
                                                      (int32_t)big_endian(types + TYPE_SIZE * type, 4)};
    }
    if (valid) return region;
    free(region);
    return NULL;
}

static volley_region *load(volley_scanner folder, const char *name)
{
    char path[PATH_MAX];
    if (snprintf(path, sizeof path, "%.*s/%s", (int)volley_scan_left(&folder), folder.at, name) >=
        (int)sizeof path)
        return NULL;
    FILE *file = fopen(path, "rb");
    if (!file) return NULL;
    char *bytes = malloc(LARGEST_FILE);
    volley_region *region = NULL;
    if (bytes) region = parse((volley_scanner){bytes, bytes + fread(bytes, 1, LARGEST_FILE, file)});
    free(bytes);
    fclose(file);
    return region;
}

/* Names come from users' data. Each part starts with a capital, so a file has one name and is in the folder.
 */
static bool is_region_name(const char *name, size_t size)
{
    for (size_t i = 0; i < size; i++) {
        uint8_t letter = (uint8_t)name[i];
        bool starts_part = i == 0 || name[i - 1] == '/';
        if (starts_part ? !isupper(letter) : !isalnum(letter) && !(letter && strchr("/_+-", letter)))
            return false;
    }
    return size > 0;
}

const volley_region *volley_region_find(volley_scanner folder, volley_scanner name)
{
    static _Atomic(const volley_region *) loaded;
    char key[LONGEST_NAME + 1] = {0};
    size_t size = volley_scan_left(&name);
    if (size > LONGEST_NAME || !is_region_name(name.at, size)) return NULL;
    memcpy(key, name.at, size);
    for (const volley_region *known = atomic_load(&loaded); known; known = known->next)
        if (strcmp(known->name, key) == 0) return known;

    volley_region *region = load(folder, key);
    if (!region) return NULL;
    memcpy(region->name, key, sizeof key);
    /* Two threads may both add a region. Either copy serves. */
    region->next = atomic_load(&loaded);
    while (!atomic_compare_exchange_weak(&loaded, &region->next, region)) continue;
    return region;
}

static int64_t change_in(int year, const yearly_change *change, int32_t offset_before)
{
    int64_t first = volley_days_of_date((volley_date){year, (int)change->month, 1});
    int64_t day = volley_floor_modulo(change->weekday - volley_weekday(first), 7) + 7 * (change->week - 1);
    if (day >= volley_month_length(year, change->month)) day -= 7;
    return (first + day) * VOLLEY_DAY_SECONDS + change->seconds - offset_before;
}

static int32_t offset_by_rule(const volley_region *region, int64_t instant)
{
    int year =
        volley_date_of_days((int32_t)volley_floor_divide(instant + region->winter, VOLLEY_DAY_SECONDS)).year;
    int64_t start = change_in(year, &region->changes[0], region->winter);
    int64_t end = change_in(year, &region->changes[1], region->summer);
    bool summer = start < end ? instant >= start && instant < end : instant >= start || instant < end;
    return summer ? region->summer : region->winter;
}

int32_t volley_region_offset(const volley_region *region, int64_t instant)
{
    const transition *found = region->transitions;
    if (region->has_summer && instant >= found[region->n_transitions - 1].instant)
        return offset_by_rule(region, instant);
    for (size_t n = region->n_transitions; n > 1; n -= n / 2)
        found += found[n / 2].instant <= instant ? n / 2 : 0;
    return found->offset;
}
