#include "base/buffer.h"
#include "base/error.h"
#include "check.h"

static void buffer_keeps_its_bytes_as_it_grows(void)
{
    volley_buffer buffer = {0};
    for (int i = 0; i < 1000; i++) CHECK(volley_buffer_append(&buffer, &i, sizeof i));
    for (int i = 0; i < 1000; i++) CHECK(((int *)buffer.data)[i] == i);
    CHECK(!volley_buffer_reserve(&buffer, SIZE_MAX));
    volley_buffer_reset(&buffer);
}

static void message_can_wrap_itself(void)
{
    volley_error err = {"no trees"};
    CHECK_FAILS(volley_fail(&err, VOLLEY_BAD_MODEL, "m.ubj: %s", err.message), VOLLEY_BAD_MODEL,
                "m.ubj: no trees");
}

int main(void)
{
    buffer_keeps_its_bytes_as_it_grows();
    message_can_wrap_itself();
}
