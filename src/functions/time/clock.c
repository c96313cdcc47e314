#include "functions/time/clock.h"

#include "functions/time/calendar.h"

static const char *const short_names[][2] = {
    {"ACT", "Australia/Darwin"},
    {"AET", "Australia/Sydney"},
    {"AGT", "America/Argentina/Buenos_Aires"},
    {"ART", "Africa/Cairo"},
    {"AST", "America/Anchorage"},
    {"BET", "America/Sao_Paulo"},
    {"BST", "Asia/Dhaka"},
    {"CAT", "Africa/Harare"},
    {"CNT", "America/St_Johns"},
    {"CST", "America/Chicago"},
    {"CTT", "Asia/Shanghai"},
    {"EAT", "Africa/Addis_Ababa"},
    {"ECT", "Europe/Paris"},
    {"EST", "-05:00"},
    {"HST", "-10:00"},
    {"IET", "America/Indiana/Indianapolis"},
    {"IST", "Asia/Kolkata"},
    {"JST", "Asia/Tokyo"},
    {"MIT", "Pacific/Apia"},
    {"MST", "-07:00"},
    {"NET", "Asia/Yerevan"},
    {"NST", "Pacific/Auckland"},
    {"PLT", "Asia/Karachi"},
    {"PNT", "America/Phoenix"},
    {"PRT", "America/Puerto_Rico"},
    {"PST", "America/Los_Angeles"},
    {"SST", "Pacific/Guadalcanal"},
    {"VST", "Asia/Ho_Chi_Minh"},
};

static volley_scanner spelled_out(volley_scanner name)
{
    if (volley_scan_left(&name) != 3) return name;
    for (size_t i = 0; i < sizeof short_names / sizeof *short_names; i++) {
        const char *full = short_names[i][1];
        if (memcmp(name.at, short_names[i][0], 3) == 0) return (volley_scanner){full, full + strlen(full)};
    }
    return name;
}

/* h, hh, hhmm, hhmmss, h:m or h:mm:ss, where the h and m before a colon or the end may be one digit or two.
 */
static bool read_offset(volley_scanner text, int sign, int32_t *out)
{
    int64_t hours = 0, minutes = 0, seconds = 0;
    if (!volley_scan_number(&text, 1, 2, &hours)) return false;
    if (volley_scan_char(&text, ':')) {
        if (!volley_scan_number(&text, volley_scan_left(&text) == 1 ? 1 : 2, 2, &minutes)) return false;
        if (volley_scan_char(&text, ':') && !volley_scan_number(&text, 2, 2, &seconds)) return false;
    } else if (volley_scan_number(&text, 2, 2, &minutes)) {
        volley_scan_number(&text, 2, 2, &seconds);
    }
    int64_t size = hours * 3600 + minutes * 60 + seconds;
    *out = (int32_t)(sign * size);
    return text.at == text.end && minutes < 60 && seconds < 60 && size <= VOLLEY_LARGEST_OFFSET;
}

bool volley_clock_find(volley_scanner folder, volley_scanner name, volley_clock *out)
{
    *out = (volley_clock){0};
    if (volley_scan_left(&name) == 1) return *name.at == 'Z';
    name = spelled_out(name);
    volley_scanner rest = name;
    bool universal =
        volley_scan_word(&rest, "UTC") || volley_scan_word(&rest, "GMT") || volley_scan_word(&rest, "UT");
    if (universal && rest.at == rest.end) return true;
    int sign = volley_scan_sign(&rest);
    if (sign) return read_offset(rest, sign, &out->offset);
    out->region = volley_region_find(folder, name);
    return out->region != NULL;
}

int32_t volley_clock_offset(volley_clock clock, int64_t instant)
{
    return clock.region ? volley_region_offset(clock.region, volley_floor_divide(instant, VOLLEY_SECOND))
                        : clock.offset;
}

bool volley_clock_wall(volley_clock clock, int64_t instant, int64_t *out)
{
    return !__builtin_add_overflow(instant, volley_clock_offset(clock, instant) * VOLLEY_SECOND, out);
}

static int32_t offset_of_wall(volley_clock clock, int64_t wall, const int64_t *near)
{
    int64_t seconds = volley_floor_divide(wall, VOLLEY_SECOND);
    int32_t before = volley_region_offset(clock.region, seconds - VOLLEY_LARGEST_OFFSET);
    int32_t after = volley_region_offset(clock.region, seconds + VOLLEY_LARGEST_OFFSET);
    if (before == after || volley_region_offset(clock.region, seconds - after) != after) return before;
    bool repeated = volley_region_offset(clock.region, seconds - before) == before;
    return repeated && !(near && volley_clock_offset(clock, *near) == after) ? before : after;
}

bool volley_clock_instant(volley_clock clock, int64_t wall, const int64_t *near, int64_t *out)
{
    int32_t offset = clock.region ? offset_of_wall(clock, wall, near) : clock.offset;
    return !__builtin_sub_overflow(wall, offset * VOLLEY_SECOND, out);
}
