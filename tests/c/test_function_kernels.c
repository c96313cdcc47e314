/* The parity tests judge the kernels' answers. These run them under the sanitizers, on hostile input. */
#include <inttypes.h>

#include "check.h"
#include "functions/digits.h"
#include "functions/kernel.h"

enum { MOST_ARGUMENTS = 8 };

static const volley_type STRING = {.kind = VOLLEY_TYPE_STRING, .width = 8};
static const volley_type LONG = {.kind = VOLLEY_TYPE_INT, .width = 8};
static const volley_type DOUBLE = {.kind = VOLLEY_TYPE_FLOAT, .width = 8};

static uint64_t random_below(uint64_t limit)
{
    static uint64_t state = 1;
    state = state * 6364136223846793005U + 1442695040888963407U;
    return (state >> 11) % limit;
}

/* Arguments for one row. Each buffer has just its size, so that reading past it is caught. */
typedef struct {
    struct ArrowSchema schemas[MOST_ARGUMENTS], *schema_list[MOST_ARGUMENTS];
    struct ArrowArray arrays[MOST_ARGUMENTS], *array_list[MOST_ARGUMENTS];
    int count;
} row;

static void *copy_of(const void *bytes, size_t size)
{
    void *copy = malloc(size ? size : 1);
    CHECK(copy);
    return memcpy(copy, bytes, size);
}

static struct ArrowArray *add(row *args, const char *format, const void *values, size_t size)
{
    int i = args->count++;
    args->schemas[i] = (struct ArrowSchema){.format = format, .name = ""};
    args->schema_list[i] = &args->schemas[i];
    args->array_list[i] = &args->arrays[i];
    CHECK(!volley_array_init(&args->arrays[i], 1, *format == 'U' ? 3 : 2, 0, NULL));
    args->arrays[i].buffers[1] = copy_of(values, size);
    return &args->arrays[i];
}

static void add_int(row *args, int64_t value)
{
    add(args, "l", &value, sizeof value);
}

static void add_bytes(row *args, const void *bytes, size_t size)
{
    int64_t offsets[] = {0, (int64_t)size};
    add(args, "U", offsets, sizeof offsets)->buffers[2] = copy_of(bytes, size);
}

static void add_text(row *args, const char *text)
{
    add_bytes(args, text, strlen(text));
}

/* Consumes the arguments. Bad data gives a null. */
static struct ArrowArray run(const char *name, volley_type result, row *args)
{
    volley_kernel_job job = {.kernel = volley_kernel_find(name), .result = result, .trying = true};
    struct ArrowSchema schema = {.n_children = args->count, .children = args->schema_list};
    struct ArrowArray arguments = {.length = 1, .n_children = args->count, .children = args->array_list},
                      out = {0};
    volley_error err;
    CHECK(job.kernel && !volley_kernel_run(&job, &schema, &arguments, &out, &err));
    CHECK(out.length == 1);
    while (args->count) volley_array_reset(&args->arrays[--args->count]);
    return out;
}

static void add_random(row *args, char kind)
{
    static const char *const pieces[] = {"0", "1", "9", "5", ".", "-",  "+",   "e",   "E",
                                         " ", "%", "=", "x", "é", "😀", "inf", "nan", "99999999999999999999"};
    static const int64_t extremes[] = {INT32_MIN, INT32_MAX, 0, -1, 1, 2, 36, -36, 400};
    char text[256] = "";
    if (kind == 'i') {
        add_int(args, extremes[random_below(sizeof extremes / sizeof *extremes)]);
    } else if (kind == 'n') {
        add_int(args, (int64_t)random_below(4));
    } else if (kind == 'x') {
        add_text(args, random_below(2) ? "x" : "é");
    } else if (kind == 'd') {
        snprintf(text, sizeof text, "%.*g", (int)random_below(17) + 1,
                 ldexp((double)random_below(2000) - 999, (int)random_below(2200) - 1100));
        add_text(args, text);
    } else {
        for (size_t left = random_below(8), size = 0; left; left--)
            size += (size_t)snprintf(text + size, sizeof text - size, "%s",
                                     pieces[random_below(sizeof pieces / sizeof *pieces)]);
        add_text(args, text);
    }
}

static void test_kernels_stay_within_their_buffers(void)
{
    /* The arguments: any Text, a Double's text, an extreme Integer, a small Number, an escape (X). */
    const struct {
        const char *name, *arguments;
        volley_type result;
    } kernels[] = {
        {"parse", "t", LONG},
        {"parse", "t", DOUBLE},
        {"parse", "t", {.kind = VOLLEY_TYPE_BOOL}},
        {"parse", "t", {VOLLEY_TYPE_DECIMAL, 16, 38, 10}},
        {"round", "din", DOUBLE},
        {"round", "din", LONG},
        {"format_number", "dnnnii", STRING},
        {"format_digits", "dtnn", STRING},
        {"conv", "tii", STRING},
        {"substring", "tii", STRING},
        {"reverse", "t", STRING},
        {"pad", "tntn", STRING},
        {"locate", "tti", LONG},
        {"substring_index", "tti", STRING},
        {"levenshtein", "tt", LONG},
        {"like", "ttx", {.kind = VOLLEY_TYPE_BOOL}},
        {"soundex", "t", STRING},
        {"unbase64", "t", STRING},
        {"url_decode", "t", STRING},
        {"hash", "ti", LONG},
        {"xxhash64", "ti", LONG},
    };
    for (size_t k = 0; k < sizeof kernels / sizeof *kernels; k++) {
        int64_t n_results = 0;
        for (int attempt = 0; attempt < 3000; attempt++) {
            row args = {0};
            for (const char *kind = kernels[k].arguments; *kind; kind++) add_random(&args, *kind);
            struct ArrowArray out = run(kernels[k].name, kernels[k].result, &args);
            n_results += !out.null_count;
            volley_array_reset(&out);
        }
        CHECK(n_results > 0);
    }
}

/* With a few characters swapped for others of it, and perhaps cut short. */
static void add_damaged(row *args, const char *sample)
{
    size_t size = strlen(sample);
    char *text = copy_of(sample, size);
    for (uint64_t left = random_below(4); left; left--) text[random_below(size)] = sample[random_below(size)];
    add_bytes(args, text, random_below(4) ? size : random_below(size));
    free(text);
}

static bool gives_a_value(const char *name, volley_type result, row *args)
{
    struct ArrowArray out = run(name, result, args);
    bool valid = !out.null_count;
    volley_array_reset(&out);
    return valid;
}

static void test_damaged_times_are_read_within_their_buffers(void)
{
    static const uint8_t pattern[][4] = {{'y', 4, 18, 2}, {'M', 2, 2}, {'['},       {'b', 3},
                                         {']'},           {'\'', '.'}, {'S', 1, 9}, {'X', 5}};
    int n_cast = 0, n_parsed = 0;
    for (int attempt = 0; attempt < 5000; attempt++) {
        row args = {0};
        add_damaged(&args, "-292024-11-03T01:30:59.1234567 UTC+05:30");
        add_text(&args, "-18:00");
        add_text(&args, "");
        n_cast += gives_a_value("cast_to_timestamp", LONG, &args);
        add_damaged(&args, "+29202411Nov.123456789-01:30:15");
        add_bytes(&args, pattern, sizeof pattern);
        n_parsed += gives_a_value("parse_time", LONG, &args);
    }
    CHECK(n_cast > 0 && n_parsed > 0);
}

static void test_damaged_json_is_read_within_its_buffers(void)
{
    const char *sample =
        "{'a':[[1,-2.5e300,\"\\ud83d\\ude00\\n\"],[{\"a\":null}],0.12345678901234567],\"b\":\"2024-1-2\"}";
    /* struct<a: array<string>, b: date> */
    const struct {
        uint8_t kind[4];
        uint32_t inner, n_inner, number, name_start, name_size;
    } shapes[] = {
        {{'{'}, 1, 2, 0, 0, 0}, {{'['}, 3, 1, 0, 0, 1}, {{'D'}, 4, 0, 1, 1, 1}, {{'s'}, 4, 0, 0, 2, 0}};
    int n_found = 0, n_read = 0;
    for (int attempt = 0; attempt < 5000; attempt++) {
        row args = {0};
        add_damaged(&args, sample);
        add_damaged(&args, "$['a'][0][*]");
        n_found += gives_a_value("get_json_object", STRING, &args);
        add_damaged(&args, sample);
        add_bytes(&args, shapes, sizeof shapes);
        add_text(&args, "ab");
        while (args.count < MOST_ARGUMENTS) add_text(&args, "");
        n_read += gives_a_value("conform_json", STRING, &args);
    }
    CHECK(n_found > 0 && n_read > 0);
}

static volley_int128 random_decimal(int digits)
{
    volley_int128 value = 0;
    while (digits--) value = value * 10 + random_below(10);
    return random_below(2) ? -value : value;
}

static volley_int128 computed(volley_int128 a, const char *a_format, const char *sign, volley_int128 b,
                              const char *b_format, int scale)
{
    row args = {0};
    add(&args, a_format, &a, sizeof a);
    add(&args, b_format, &b, sizeof b);
    add_text(&args, sign);
    struct ArrowArray out =
        run("decimal_arithmetic", (volley_type){VOLLEY_TYPE_DECIMAL, 16, 38, scale}, &args);
    CHECK(!out.null_count);
    volley_int128 result = volley_unscaled_at(&out, 0);
    volley_array_reset(&out);
    return result;
}

static void test_dividing_a_wide_product_gives_its_factor_back(void)
{
    for (int attempt = 0; attempt < 2000; attempt++) {
        /* b lies between 1 and 10, so rounding the product moves the quotient by under half a unit. */
        volley_int128 a = random_decimal(36), b = random_decimal(37), one = 1;
        for (int i = 0; i < 37; i++) one *= 10;
        b += b < 0 ? -2 * one : 2 * one;
        volley_int128 product = computed(a, "d:38,20", "*", b, "d:38,37", 20);
        CHECK(computed(product, "d:38,20", "/", b, "d:38,37", 20) == a);
        CHECK(computed(b, "d:38,5", "%", a | 1, "d:38,5", 5) == b % (a | 1));
    }
}

static void test_digits_round_like_integers(void)
{
    for (int64_t value = -2100; value <= 2100; value++) {
        char text[VOLLEY_DIGITS_TEXT_SIZE];
        int size = snprintf(text, sizeof text, "%" PRId64 "E-2", value);
        double exact = (double)value / 100,
               expected[] = {round(exact), rint(exact), ceil(exact), floor(exact)};
        const volley_digits original = volley_digits_from(text, size);
        for (int mode = VOLLEY_HALF_UP; mode <= VOLLEY_FLOOR; mode++) {
            volley_digits number = original;
            volley_digits_round(&number, 0, (volley_rounding)mode);
            volley_digits_to_text(&number, text);
            CHECK(strtod(text, NULL) == expected[mode]);
        }
    }
}

int main(void)
{
    test_kernels_stay_within_their_buffers();
    test_damaged_times_are_read_within_their_buffers();
    test_damaged_json_is_read_within_its_buffers();
    test_dividing_a_wide_product_gives_its_factor_back();
    test_digits_round_like_integers();
    return 0;
}
