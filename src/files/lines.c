#include "files/lines.h"

/* The first `byte` from `at` on, or else `end`. */
static const char *find(const char *at, const char *end, char byte)
{
    const char *found = at < end ? memchr(at, byte, (size_t)(end - at)) : NULL;
    return found ? found : end;
}

volley_survey volley_survey_text(volley_text text)
{
    enum { STRIDE = 240 }; /* so that counts fit in the bytes of a vector */
    const uint8_t *bytes = (const uint8_t *)text.data;
    int64_t ends = 0;
    uint8_t all_bits = 0;
    for (int64_t start = 0; start < text.size - 1; start += STRIDE) {
        int64_t stop = start + STRIDE < text.size - 1 ? start + STRIDE : text.size - 1;
        uint8_t count = 0;
        for (int64_t i = start; i < stop; i++) {
            count += (bytes[i] == '\n') | ((bytes[i] == '\r') & (bytes[i + 1] != '\n'));
            all_bits |= bytes[i];
        }
        ends += count;
    }
    uint8_t last = text.size ? bytes[text.size - 1] : 0;
    return (volley_survey){ends + (last == '\n' || last == '\r'), (all_bits | last) < 0x80};
}

static bool is_blank(char byte)
{
    return byte == ' ' || (byte >= '\t' && byte <= '\r');
}

int64_t volley_split_lines(volley_text text, bool trims, int64_t *offsets, char *bytes)
{
    const char *at = text.data, *end = at + text.size;
    const char *feed = find(at, end, '\n'), *carriage = find(at, end, '\r');
    int64_t count = 0;
    offsets[0] = 0;
    while (at < end) {
        if (feed < at) feed = find(at, end, '\n');
        if (carriage < at) carriage = find(at, end, '\r');
        const char *start = at, *stop = feed < carriage ? feed : carriage;
        at = stop + (stop < end) + (feed < end && feed - carriage == 1);
        while (trims && start < stop && is_blank(*start)) start++;
        while (trims && start < stop && is_blank(stop[-1])) stop--;
        memcpy(bytes + offsets[count], start, (size_t)(stop - start));
        offsets[count + 1] = offsets[count] + (stop - start);
        count++;
    }
    return count;
}

/* The quote that closes the one at `at`, or else `end`. */
static const char *closing_quote(const char *at, const char *end)
{
    char quote = *at;
    at = find(at + 1, end, quote);
    while (end - at > 1 && at[1] == quote) at = find(at + 2, end, quote);
    return at;
}

static bool ends_line(char byte)
{
    return byte == '\n' || byte == '\r';
}

bool volley_ends_in_quotes(volley_text text, char separator, char quote)
{
    const char *end = text.data + text.size;
    for (const char *at = find(text.data, end, quote); at < end; at = find(at + 1, end, quote)) {
        if (at > text.data && at[-1] != separator && !ends_line(at[-1])) continue;
        at = closing_quote(at, end);
        if (at == end) return true;
    }
    return false;
}

static bool is_padding(char byte, const volley_csv_marks *marks)
{
    return (byte == ' ' || byte == '\t') && byte != marks->separator;
}

char *volley_without_ignored(volley_text text, const volley_csv_marks *marks, char *out)
{
    const char *at = text.data, *end = at + text.size;
    while (at < end) {
        if ((uint8_t)*at == marks->comment && (at == text.data || ends_line(at[-1])))
            while (at < end && !ends_line(*at)) at++;
        while (marks->trims_start && at < end && is_padding(*at, marks)) at++;
        const char *start = at;
        if (at < end && (uint8_t)*at == marks->quote) {
            at = closing_quote(at, end);
            at += at < end;
        }
        const char *unquoted = at;
        while (at < end && *at != marks->separator && !ends_line(*at)) at++;
        const char *stop = at;
        while (marks->trims_end && stop > unquoted && is_padding(stop[-1], marks)) stop--;
        memcpy(out, start, (size_t)(stop - start));
        out += stop - start;
        if (at < end) *out++ = *at++;
    }
    return out;
}
