/* The clock of a time zone that is named as in Java. Times are in microseconds, and offsets in seconds. */
#ifndef VOLLEY_FUNCTIONS_TIME_CLOCK_H
#define VOLLEY_FUNCTIONS_TIME_CLOCK_H

#include "functions/time/region.h"

enum { VOLLEY_LARGEST_OFFSET = 18 * 3600 };

typedef struct {
    const volley_region *region; /* NULL for a fixed offset */
    int32_t offset;
} volley_clock;

/* Takes a region, an offset such as "+5:30" or "UTC-8", or one of Java's short names such as "PST". */
bool volley_clock_find(volley_scanner folder, volley_scanner name, volley_clock *out);

int32_t volley_clock_offset(volley_clock clock, int64_t instant);

/* These return false when the result does not fit in 64 bits. */
bool volley_clock_wall(volley_clock clock, int64_t instant, int64_t *out);

/* A skipped time moves later by the length of the gap. A repeated time has the offset of the instant `near`,
 * where that is given and is one of the two; otherwise it is the earlier instant. */
bool volley_clock_instant(volley_clock clock, int64_t wall, const int64_t *near, int64_t *out);

#endif
