#include "state/uuid.h"
#include "base/buf.h"

#include <sodium.h>

const char *uuid_make_config(Run *run)
{
    unsigned char bytes[16];
    randombytes_buf(bytes, sizeof bytes);
    bytes[0] &= 0x7F;
    bytes[6] = (bytes[6] & 0x0F) | 0x40; /* Version 4. */
    bytes[8] = (bytes[8] & 0x3F) | 0x80; /* The variant of RFC 4122. */

    Buf text = {.run = run};
    for (size_t i = 0; i < sizeof bytes; i++)
        buf_printf(&text, i >= 4 && i <= 10 && i % 2 == 0 ? "-%02x" : "%02x", bytes[i]);
    return buf_str(&text).ptr;
}
