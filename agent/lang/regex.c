/* Ruby's regular expressions, matched by PCRE2.
 *
 * Oniguruma, from which Ruby's own engine descends, would be the closer fit. But its project was archived in
 * April 2025, and its owner asked for its fuzzing to end, while this code runs as root on text that others
 * write. PCRE2 is maintained, and is on every host already, since grep needs it.
 *
 * The price is regex_translate.c, which rewrites or refuses what the two dialects read differently. In a
 * trial of 1,645 patterns from real modules, PCRE2 behind such a translation differed from Ruby on one, and
 * there on text that is not ASCII; Oniguruma, with \w, \d and \s kept to ASCII, differed on none. */
#include "lang/regex.h"

#include "base/utf8.h"
#include "lang/cache.h"
#include "lang/format.h"
#include "lang/text/character.h"
#include "lang/text/regex_translate.h"

#include <ctype.h>
#include <string.h>

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

/* What one match may use to remember the choices that it could take back. */
#define MATCH_MEMORY_MAX_KIB (256 * 1024)

struct Regex {
    Str source;
    Translation translation;
    uint32_t options;
    /* The second, made on demand, allows bytes that are not UTF-8. It checks the subject at every call, which
     * would make replacing and splitting quadratic if it were used for all. */
    pcre2_code *codes[2];
    pcre2_match_data *match_data;
    pcre2_match_context *context;
};

/* A subject, and where its last match lies. */
typedef struct Search {
    Run *run;
    Regex *regex;
    Str subject;
    bool is_valid;
    const PCRE2_SIZE *offsets;
    size_t group_count;
} Search;

static void free_regex(void *data)
{
    Regex *regex = data;
    pcre2_code_free(regex->codes[0]);
    pcre2_code_free(regex->codes[1]);
    pcre2_match_data_free(regex->match_data);
    pcre2_match_context_free(regex->context);
}

static int fail_with_code(Run *run, int code)
{
    PCRE2_UCHAR message[160];
    pcre2_get_error_message(code, message, sizeof message);
    return error_set(run, NO_POS, "%s", (const char *)message);
}

static int name_the_pattern(Run *run, const char *verb, Str source)
{
    return error_wrap(run, NO_POS, "cannot %s the regular expression %s", verb,
                      format_for_message(run, (Value){.kind = VALUE_REGEXP, .string = source}));
}

static int compile_code(Run *run, Regex *regex, bool for_invalid)
{
    Str pattern = regex->translation.pattern;
    int code;
    PCRE2_SIZE offset;
    regex->codes[for_invalid] =
        pcre2_compile((PCRE2_SPTR)pattern.ptr, pattern.len,
                      regex->options | (for_invalid ? PCRE2_MATCH_INVALID_UTF : 0), &code, &offset, NULL);
    return regex->codes[for_invalid] ? 0 : fail_with_code(run, code);
}

static int compile_new(Run *run, Regex *regex, unsigned flags)
{
    TRY(regex_translate(run, regex->source, flags, &regex->translation));
    regex->options = PCRE2_UTF | PCRE2_UCP | PCRE2_MULTILINE | PCRE2_DOLLAR_ENDONLY | PCRE2_DUPNAMES |
                     (flags & REGEX_IGNORE_CASE ? PCRE2_CASELESS : 0) |
                     (flags & REGEX_DOT_ALL ? PCRE2_DOTALL : 0) |
                     (regex->translation.has_names ? PCRE2_NO_AUTO_CAPTURE : 0);
    TRY(compile_code(run, regex, false));
    run_defer(run, free_regex, regex);
    regex->match_data = pcre2_match_data_create_from_pattern(regex->codes[0], NULL);
    regex->context = pcre2_match_context_create(NULL);
    if (!regex->match_data || !regex->context)
        return fail_with_code(run, PCRE2_ERROR_NOMEMORY);
    return pcre2_set_heap_limit(regex->context, MATCH_MEMORY_MAX_KIB);
}

int regex_compile(Run *run, Str source, unsigned flags, const Regex **ret_regex)
{
    Map *cache = &lang_cache(run)->regexes[flags];
    Regex *regex = map_get(cache, source);
    if (!regex) {
        regex = NEW(run, Regex);
        regex->source = str_copy(run, source);
        if (compile_new(run, regex, flags) < 0)
            return name_the_pattern(run, "use", source);
        map_set(run, cache, regex->source, regex);
    }
    *ret_regex = regex;
    return 0;
}

static Search search_start(Run *run, const Regex *regex, Str subject)
{
    return (Search){run,
                    (Regex *)regex,
                    subject.len ? subject : STR(""),
                    utf8_is_valid(subject),
                    pcre2_get_ovector_pointer(regex->match_data),
                    pcre2_get_ovector_count(regex->match_data)};
}

static int search_from(Search *search, size_t start)
{
    Regex *regex = search->regex;
    bool invalid = !search->is_valid;
    if (start > search->subject.len)
        return 0;
    if (!regex->codes[invalid])
        TRY(compile_code(search->run, regex, invalid));
    int result = pcre2_match(regex->codes[invalid], (PCRE2_SPTR)search->subject.ptr, search->subject.len,
                             start, invalid ? 0 : PCRE2_NO_UTF_CHECK, regex->match_data, regex->context);
    if (result >= 0 || result == PCRE2_ERROR_NOMATCH)
        return result >= 0;
    (void)fail_with_code(search->run, result);
    return name_the_pattern(search->run, "match", regex->source);
}

static Value search_group(const Search *search, size_t group)
{
    if (group >= search->group_count || search->offsets[2 * group] == PCRE2_UNSET)
        return UNDEF;
    return value_string(
        str_slice(search->subject, search->offsets[2 * group], search->offsets[2 * group + 1]));
}

/* The offset after the character at `offset`; past the end if there is none. */
static size_t search_next_character(const Search *search, size_t offset)
{
    uint32_t code;
    return offset +
           (offset < search->subject.len ? utf8_decode(str_skip(search->subject, offset), &code) : 1);
}

int regex_search(Run *run, const Regex *regex, Str subject, size_t start, RegexMatch *ret_match)
{
    Search search = search_start(run, regex, subject);
    int found = search_from(&search, start);
    if (found <= 0 || !ret_match)
        return found;
    Array *groups = NEW(run, Array);
    for (size_t i = 0; i < search.group_count; i++)
        vec_push(run, groups, search_group(&search, i));
    *ret_match = (RegexMatch){search.offsets[0], search.offsets[1], groups};
    return 1;
}

int regex_matches(Run *run, Str source, Str subject, RegexMatch *ret_match)
{
    const Regex *regex;
    TRY(regex_compile(run, source, 0, &regex));
    return regex_search(run, regex, subject, 0, ret_match);
}

static void add_group(Buf *out, const Search *search, size_t group)
{
    Value text = search_group(search, group);
    if (text.kind == VALUE_STRING)
        buf_add(out, text.string);
}

/* Takes "<name>" off *rest. Of several groups with that name, the last that matched counts. */
static int add_named_group(Buf *out, const Search *search, Str *rest)
{
    Str name;
    PCRE2_SPTR first, last;
    int entry_size = str_cut(str_skip(*rest, 1), STR(">"), &name, rest)
                         ? pcre2_substring_nametable_scan(search->regex->codes[0],
                                                          (PCRE2_SPTR)str_c(out->run, name), &first, &last)
                         : -1;
    if (entry_size < 0)
        return error_set(out->run, NO_POS, "the regular expression has no group named '%.*s'", STR_ARG(name));
    while (last > first && search_group(search, (size_t)last[0] << 8 | last[1]).kind == VALUE_UNDEF)
        last -= entry_size;
    add_group(out, search, (size_t)last[0] << 8 | last[1]);
    return 0;
}

static int add_replacement(Buf *out, const Search *search, Str rest)
{
    Str text;
    while (str_cut(rest, STR("\\"), &text, &rest)) {
        buf_add(out, text);
        char mark = (char)(rest.len ? rest.ptr[0] : '\\');
        rest = str_skip(rest, 1);
        if (mark == 'k' && str_starts_with(rest, STR("<"))) {
            TRY(add_named_group(out, search, &rest));
        } else if (mark == '0' || mark == '&') {
            add_group(out, search, 0);
        } else if (isdigit((unsigned char)mark)) {
            add_group(out, search, search->regex->translation.has_names ? SIZE_MAX : (size_t)(mark - '0'));
        } else if (mark == '+') {
            size_t group = search->group_count - 1;
            while (group > 0 && search_group(search, group).kind == VALUE_UNDEF)
                group--;
            add_group(out, search, group ? group : SIZE_MAX);
        } else if (mark == '`' || mark == '\'') {
            buf_add(out, mark == '`' ? str_slice(search->subject, 0, search->offsets[0])
                                     : str_skip(search->subject, search->offsets[1]));
        } else {
            buf_add(out, (Str){(char[]){'\\', mark}, mark == '\\' ? 1 : 2});
        }
    }
    buf_add(out, text);
    return 0;
}

int regex_replace(Run *run, const Regex *regex, Str subject, Value replacement, bool all, Str *ret_text)
{
    Search search = search_start(run, regex, subject);
    Buf out = {.run = run};
    size_t copied = 0, start = 0;
    int found;
    while ((found = search_from(&search, start)) > 0) {
        buf_add(&out, str_slice(subject, copied, search.offsets[0]));
        if (replacement.kind == VALUE_HASH) {
            const Value *entry = hash_get(replacement.hash, search_group(&search, 0));
            TRY(format_append(&out, entry ? *entry : UNDEF));
        } else {
            TRY(add_replacement(&out, &search, replacement.string));
        }
        copied = search.offsets[1];
        start = search.offsets[0] == copied ? search_next_character(&search, copied) : copied;
        if (!all)
            break;
    }
    TRY(found);
    buf_add(&out, str_skip(subject, copied));
    *ret_text = buf_str(&out);
    return 0;
}

int regex_split(Run *run, const Regex *regex, Str subject, const Array **ret_fields)
{
    Search search = search_start(run, regex, subject);
    Array *fields = NEW(run, Array);
    size_t field = 0, start = 0;
    int found;
    while ((found = search_from(&search, start)) > 0) {
        /* An empty match where a field starts does not end it. */
        if (search.offsets[1] == field) {
            start = search_next_character(&search, start);
            continue;
        }
        vec_push(run, fields, value_string(str_slice(subject, field, search.offsets[0])));
        for (size_t i = 1; i < search.group_count; i++)
            if (search_group(&search, i).kind == VALUE_STRING)
                vec_push(run, fields, search_group(&search, i));
        field = start = search.offsets[1];
    }
    TRY(found);
    vec_push(run, fields, value_string(str_skip(subject, field)));
    while (fields->count && fields->items[fields->count - 1].string.len == 0)
        fields->count--;
    *ret_fields = fields;
    return 0;
}

Str regex_escape(Run *run, Str text)
{
    static const char controls[] = "\t\n\r\f\v", letters[] = "tnrfv";
    Buf out = {.run = run};
    for (size_t i = 0; i < text.len; i++) {
        char c = text.ptr[i];
        const char *control = c ? strchr(controls, c) : NULL;
        if (control || (is_one_of(c, "[]{}()|-*.\\?+^$# ")))
            buf_add_char(&out, '\\');
        buf_add_char(&out, (char)(control ? letters[control - controls] : c));
    }
    return buf_str(&out);
}
