#include "ruby/fact_scan.h"

#include <ctype.h>
#include <string.h>

static Str skip_any(Str text, const char *characters)
{
    while (text.len > 0 && text.ptr[0] && strchr(characters, text.ptr[0]))
        text = str_skip(text, 1);
    return text;
}

/* `text` follows the method's name. Anything but a lone literal may give other names too. */
static void scan_argument(Run *run, Str text, FactScan *scan)
{
    text = skip_any(text, " \t\r\n(");
    Str word = skip_any(text, ":'\"");
    bool is_literal = word.len < text.len;
    size_t size = 0;
    while (is_literal && size < word.len && (isalnum((unsigned char)word.ptr[size]) || word.ptr[size] == '_'))
        size++;
    Str name = str_lower(run, str_slice(word, 0, size));

    Str rest = str_skip(word, size);
    bool is_quoted = is_literal && word.ptr[-1] != ':';
    bool is_closed = !is_quoted || (rest.len > 0 && rest.ptr[0] == word.ptr[-1]);
    rest = skip_any(str_skip(rest, is_quoted), " \t");
    bool is_alone = rest.len > 0 && (rest.ptr[0] == ')' || rest.ptr[0] == ',' || rest.ptr[0] == '{' ||
                                     str_starts_with(rest, STR("do")));
    vec_push(run, size > 0 && is_closed && is_alone ? &scan->names : &scan->prefixes, name);
}

FactScan fact_scan(Run *run, Str text)
{
    static const char *const definers[] = {"Facter.add", "Facter::add", "Facter.define_fact"};
    FactScan scan = {.weighted = str_contains(text, STR("weight")) || str_contains(text, STR("confine"))};
    for (size_t i = 0; i < COUNT_OF(definers); i++) {
        Str before, rest = text;
        while (str_cut(rest, str_from(definers[i]), &before, &rest))
            scan_argument(run, rest, &scan);
    }
    /* It may have them defined by code that it loads. */
    if (scan.names.count + scan.prefixes.count == 0)
        vec_push(run, &scan.prefixes, STR(""));
    return scan;
}

bool fact_scan_may_define(const FactScan *scan, Str name)
{
    FOR_EACH (prefix, &scan->prefixes)
        if (str_starts_with(name, *prefix))
            return true;
    return str_list_has(&scan->names, name);
}
