#include "request/names.h"
#include "base/buf.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool is_made_of(Str text, const char *marks)
{
    for (size_t i = 0; i < text.len; i++)
        if (!isalnum((unsigned char)text.ptr[i]) && (!text.ptr[i] || !strchr(marks, text.ptr[i])))
            return false;
    return text.len > 0 && text.len <= NAME_SIZE_MAX;
}

bool name_is_class(Str name)
{
    Str rest = str_starts_with(name, STR("::")) ? str_skip(name, 2) : name, part;
    if (name.len > NAME_SIZE_MAX || rest.len == 0 || !isalpha((unsigned char)rest.ptr[0]))
        return false;
    while (str_cut(rest, STR("::"), &part, &rest))
        if (!is_made_of(part, "_"))
            return false;
    return is_made_of(part, "_");
}

Str name_of_class(Run *run, Str name)
{
    return str_lower(run, str_starts_with(name, STR("::")) ? str_skip(name, 2) : name);
}

bool name_is_identifier(Str name)
{
    return is_made_of(name, "-_.");
}

const char *name_make_config_uuid(Run *run)
{
    unsigned char bytes[16];
    if (getentropy(bytes, sizeof bytes) < 0)
        abort();
    bytes[0] &= 0x7F;
    bytes[6] = (bytes[6] & 0x0F) | 0x40; /* Version 4. */
    bytes[8] = (bytes[8] & 0x3F) | 0x80; /* The variant of RFC 4122. */

    Buf text = {.run = run};
    for (size_t i = 0; i < sizeof bytes; i++)
        buf_printf(&text, i >= 4 && i <= 10 && i % 2 == 0 ? "-%02x" : "%02x", bytes[i]);
    return buf_str(&text).ptr;
}
