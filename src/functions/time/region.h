/* The history of a place's offset from UTC, from the time zone database's TZif files (RFC 8536). */
#ifndef VOLLEY_FUNCTIONS_TIME_REGION_H
#define VOLLEY_FUNCTIONS_TIME_REGION_H

#include "functions/time/scanner.h"

typedef struct volley_region volley_region;

/* The region of a name such as "Europe/Oslo" in the database at `folder`, or NULL.
 * It is read once and lives as long as the process. Any thread may call this. */
const volley_region *volley_region_find(volley_scanner folder, volley_scanner name);

/* Seconds ahead of UTC, at an instant in seconds. */
int32_t volley_region_offset(const volley_region *region, int64_t instant);

#endif
