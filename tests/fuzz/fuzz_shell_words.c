/* A plain command is only words, and every program that is named stands in the text. */
#include "sys/shell.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_RUN Run run = {0};
    Str text = {(const char *)data, size};
    StrList programs = shell_programs(&run, (Shell){0}, text);
    vec_push(&run, &programs, shell_first_program(text));
    FOR_EACH (program, &programs)
        if (program->len && !str_contains(text, *program))
            abort();
    if (shell_is_plain(text) && (str_contains(text, STR(";")) || str_contains(text, STR("$"))))
        abort();
    TextList words;
    if (shell_literal_words(&run, text, &words) && !str_contains(text, STR("'")) &&
        (str_contains(text, STR(";")) || str_contains(text, STR("$"))))
        abort();
    return 0;
}
