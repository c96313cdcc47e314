/* Numbers as decimal digits, which is how Java rounds and prints them. */
#ifndef VOLLEY_FUNCTIONS_DIGITS_H
#define VOLLEY_FUNCTIONS_DIGITS_H

#include <stdbool.h>
#include <stdint.h>

enum { VOLLEY_MOST_DIGITS = 48, VOLLEY_DIGITS_TEXT_SIZE = 80 };

/* The number 0.DIGITS times ten to the power `point`. The digits neither start nor end with a zero. */
typedef struct {
    char digits[VOLLEY_MOST_DIGITS];
    int count;
    int64_t point;
    bool negative;
} volley_digits;

typedef enum { VOLLEY_HALF_UP, VOLLEY_HALF_EVEN, VOLLEY_CEILING, VOLLEY_FLOOR } volley_rounding;

/* Reads a finite number that a program printed, in any notation. */
volley_digits volley_digits_from(const char *text, int64_t size);

/* The digit at `index`, counted from the first; there are zeroes on both sides. */
static inline char volley_digit_at(const volley_digits *number, int64_t index)
{
    return (char)(index >= 0 && index < number->count ? number->digits[index] : '0');
}

/* Keeps `scale` digits after the point. A negative scale rounds to tens, hundreds and so on. */
void volley_digits_round(volley_digits *number, int64_t scale, volley_rounding mode);

/* Writes the digits and a power of ten, such as "-125E-3". */
void volley_digits_to_text(const volley_digits *number, char text[VOLLEY_DIGITS_TEXT_SIZE]);

#endif
