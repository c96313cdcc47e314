#include <time.h>

#include "arrow/cast_number.h"
#include "arrow/cast_time.h"
#include "check.h"

/* `expected` is NULL if the text must be refused. */
static bool decimal_reads(const char *text, int precision, int scale, const char *expected)
{
    char value[16], back[VOLLEY_DECIMAL_TEXT_SIZE];
    if (!volley_decimal_from_text(text, (volley_type){VOLLEY_TYPE_DECIMAL, 16, precision, scale}, value))
        return !expected;
    volley_decimal_to_text(value, scale, back);
    return expected && strcmp(back, expected) == 0;
}

static void test_decimals_round_half_away_from_zero(void)
{
    CHECK(decimal_reads("2.345", 5, 2, "235E-2"));
    CHECK(decimal_reads("-2.345", 5, 2, "-235E-2"));
    CHECK(decimal_reads("2.34499", 5, 2, "234E-2"));
    CHECK(decimal_reads("5e-3", 5, 2, "1E-2"));
    CHECK(decimal_reads("-5e-4", 5, 2, "0E-2"));
    CHECK(decimal_reads("+.1E+3", 5, 2, "10000E-2"));
    CHECK(decimal_reads("0e999999999999999999999", 5, 2, "0E-2"));
    CHECK(decimal_reads("-99999999999999999999999999999999999999", 38, 0,
                        "-99999999999999999999999999999999999999E0"));
}

static void test_decimals_that_do_not_fit_are_refused(void)
{
    const char *texts[] = {"999.995", "1000", "1e999999999999999999999", "", ".", "1e", "1x", "NaN"};
    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++) CHECK(decimal_reads(texts[i], 5, 2, NULL));
    CHECK(decimal_reads("340282366920938463463374607431768211456", 38, 0, NULL));
}

static void test_numbers_at_their_limits(void)
{
    int64_t whole;
    float single;
    CHECK(volley_real_as_integer(-0x1p63, &whole) && whole == INT64_MIN);
    CHECK(!volley_real_as_integer(0x1p63, &whole) && !volley_real_as_integer(NAN, &whole));
    CHECK(volley_real_holds(4, 1 << 24) && !volley_real_holds(4, (1 << 24) + 1));
    CHECK(!volley_real_holds(8, INT64_MAX));
    CHECK(volley_store_real(INFINITY, 4, &single) && !volley_store_real(1e39, 4, &single));
}

static void test_dates_agree_with_libc(void)
{
    for (int32_t days = -800000; days<3000000; days += days> - 40000 && days < 160000 ? 1 : 97) {
        time_t second = (time_t)days * 86400;
        struct tm parts;
        gmtime_r(&second, &parts);
        volley_date date = volley_date_of_days(days);
        CHECK(date.year == parts.tm_year + 1900 && date.month == parts.tm_mon + 1 &&
              date.day == parts.tm_mday);
        CHECK(volley_days_of_date(date) == days);
    }
}

/* An hour ahead of UTC from noon on day 0 until noon on day 100. */
static int32_t summer_time(void *state, int64_t second)
{
    (void)state;
    return second >= 43200 && second < 100 * 86400 + 43200 ? 3600 : 0;
}

static void test_a_zone_on_both_sides_of_its_changes(void)
{
    static volley_zone zone = {.offset_at = summer_time};
    const int64_t hour = 3600 * VOLLEY_SECOND, skipped = 12 * hour + 1, repeated = 100 * VOLLEY_DAY + skipped;
    CHECK(volley_zone_wall(&zone, 12 * hour - 1) == 12 * hour - 1);
    CHECK(volley_zone_wall(&zone, 12 * hour) == 13 * hour);
    CHECK(volley_zone_instant(&zone, skipped, true) == skipped);
    CHECK(volley_zone_instant(&zone, repeated, false) == repeated - hour);
    CHECK(volley_zone_instant(&zone, repeated, true) == repeated);
    CHECK(volley_zone_wall(&zone, (VOLLEY_ZONE_DAYS + 100) * VOLLEY_DAY) % VOLLEY_DAY == 0);
    CHECK(volley_zone_wall(&zone, INT64_MIN) == INT64_MIN);
}

int main(void)
{
    test_decimals_round_half_away_from_zero();
    test_decimals_that_do_not_fit_are_refused();
    test_numbers_at_their_limits();
    test_dates_agree_with_libc();
    test_a_zone_on_both_sides_of_its_changes();
}
