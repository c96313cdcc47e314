/* Floats and doubles as Java prints them, with the fewest digits that read back as the same number. */
#ifndef VOLLEY_FUNCTIONS_SHORTEST_H
#define VOLLEY_FUNCTIONS_SHORTEST_H

#include <stdbool.h>
#include <stdint.h>

enum { VOLLEY_NUMBER_ROOM = 48 };

/* These need VOLLEY_NUMBER_ROOM bytes at `out`, and return the end of the text, which is not terminated. */
char *volley_print_integer(char *out, int64_t value);
char *volley_print_real(char *out, double value, bool is_float);

/* The last `count` digits of `value`, with zeroes in front. */
char *volley_print_digits(char *out, uint64_t value, int count);

#endif
