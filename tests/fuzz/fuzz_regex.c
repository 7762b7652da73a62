/* Three lines: a pattern in Ruby's dialect, a replacement and a subject. */
#include "base/utf8.h"
#include "lang/regex.h"

#include <stdlib.h>

/* Longer subjects only make bad patterns slow. */
#define SUBJECT_SIZE_MAX 12

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_RUN Run run = {0};
    Str pattern, replacement, subject, text;
    str_cut((Str){(const char *)data, size}, STR("\n"), &pattern, &subject);
    str_cut(subject, STR("\n"), &replacement, &subject);
    subject = str_slice(subject, 0, SUBJECT_SIZE_MAX);

    if (utf8_is_valid(subject) && regex_matches(&run, regex_escape(&run, subject), subject, NULL) != 1)
        abort();
    const Regex *regex;
    const Array *fields;
    if (regex_compile(&run, pattern, size % 8, &regex) == 0 &&
        regex_split(&run, regex, subject, &fields) == 0)
        regex_replace(&run, regex, subject, value_string(replacement), true, &text);
    return 0;
}
