/* Masking and escaping. The first line is a secret, and the rest is text that is logged. */
#include "base/log.h"
#include "base/secrets.h"
#include "base/utf8.h"
#include "sys/shell.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_RUN Run run = {0};
    Str secret, text;
    str_cut((Str){(const char *)data, size}, STR("\n"), &secret, &text);
    secret = str_trim(secret);
    secrets_add(&run, secret);
    if (secret.len && !secrets_found_in(&run, shell_quote(&run, secret)))
        abort();

    StrList shown = str_split(&run, secrets_mask(&run, text), STR(SECRET_MASK));
    FOR_EACH (piece, &shown)
        if (secret.len && str_contains(*piece, secret))
            abort();
    Str line = log_clean(&run, text);
    for (size_t i = 0; i < line.len; i++)
        if ((unsigned char)line.ptr[i] < ' ' && line.ptr[i] != '\t')
            abort();
    if (!utf8_is_valid(line))
        abort();
    return 0;
}
