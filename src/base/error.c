#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>

void volley_error_set(volley_error *err, const char *format, ...)
{
    if (!err) return;
    volley_error next = {0};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(next.message, sizeof next.message, format, arguments);
    va_end(arguments);
    *err = next;
}
