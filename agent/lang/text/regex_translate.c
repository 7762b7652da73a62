#include "lang/text/regex_translate.h"

#include "base/utf8.h"
#include "lang/regex.h"
#include "lang/text/character.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#define REGEX_DEPTH_MAX 100

typedef struct Translator {
    Run *run;
    Str rest;
    unsigned depth, groups;
    unsigned flags; /* Those in force here. */
    bool has_names;
} Translator;

/* One character; or a set of them, as text for use between PCRE2's brackets. */
typedef struct Member {
    uint32_t code;
    const char *set;
    bool negated;
} Member;

static const char *const posix_classes[] = {"alnum", "alpha", "ascii", "blank", "cntrl", "digit", "graph",
                                            "lower", "print", "punct", "space", "upper", "word",  "xdigit"};

static int refuse(Translator *translator, const char *what)
{
    return error_unsupported(translator->run, NO_POS, "%s is not supported", what);
}

static int fail(Translator *translator, const char *why)
{
    return error_set(translator->run, NO_POS, "%s", why);
}

static bool sees(const Translator *translator, const char *text)
{
    return translator->rest.len && translator->rest.ptr[0] == text[0] &&
           str_starts_with(translator->rest, str_from(text));
}

static bool take(Translator *translator, const char *text)
{
    bool found = sees(translator, text);
    if (found)
        translator->rest = str_skip(translator->rest, strlen(text));
    return found;
}

static bool sees_one_of(const Translator *translator, const char *set)
{
    return translator->rest.len && is_one_of(translator->rest.ptr[0], set);
}

static uint32_t take_character(Translator *translator)
{
    uint32_t code;
    translator->rest = str_skip(translator->rest, utf8_decode(translator->rest, &code));
    return code;
}

/* Up to `most` digits. False if there is none. */
static bool take_number(Translator *translator, int base, size_t most, int64_t *ret_number)
{
    const char *digits = base == 8 ? "01234567" : base == 10 ? "0123456789" : "0123456789abcdefABCDEF";
    Str start = translator->rest;
    size_t count = 0;
    for (; count < most && sees_one_of(translator, digits); count++)
        take_character(translator);
    return str_to_int(str_slice(start, 0, count), base, ret_number);
}

static int take_until(Translator *translator, const char *end, Str *ret_text)
{
    if (!str_cut(translator->rest, str_from(end), ret_text, &translator->rest))
        return error_set(translator->run, NO_POS, "a '%s' is missing", end);
    return 0;
}

static void add_character(Buf *out, uint32_t code)
{
    if (code < 0x80 && isalnum((int)code))
        buf_add_char(out, (char)code);
    else if (code < 0x80 && isprint((int)code))
        buf_add(out, (Str){(char[]){'\\', (char)code}, 2});
    else
        buf_printf(out, "\\x{%x}", code);
}

/* NULL if the name needs no translation, or is none. */
static const char *named_set(const Translator *translator, Str name)
{
    static const char *const cased[] = {"upper", "lower", "Lu", "Ll"};
    Run *run = translator->run;
    /* PCRE2 does not ignore case in these. */
    for (size_t i = 0; (translator->flags & REGEX_IGNORE_CASE) && i < COUNT_OF(cased); i++)
        if (str_equal_fold(name, str_from(cased[i])))
            return "\\p{L&}";
    for (size_t i = 0; i < COUNT_OF(posix_classes); i++)
        if (str_equal_fold(name, str_from(posix_classes[i])))
            return text_format(run, "[:%s:]", posix_classes[i]);
    return NULL;
}

/* After `\p` or `\P`. */
static int read_property(Translator *translator, Member *member)
{
    Str name;
    member->negated ^= take(translator, "^");
    TRY(take_until(translator, "}", &name));
    member->set = str_equal_fold(name, STR("punct")) ? "\\p{P}" : named_set(translator, name);
    if (!member->set)
        member->set = text_format(translator->run, "\\p{%.*s}", STR_ARG(name));
    return 0;
}

static int read_numeric_escape(Translator *translator, Member *member)
{
    int64_t code;
    bool valid;
    if (take(translator, "u{")) {
        valid = take_number(translator, 16, 6, &code);
        if (sees(translator, " "))
            return refuse(translator, "a list of characters in \\u{}");
        valid = valid && take(translator, "}");
    } else if (take(translator, "u")) {
        size_t before = translator->rest.len;
        valid = take_number(translator, 16, 4, &code) && before - translator->rest.len == 4;
    } else {
        valid = take(translator, "x") ? take_number(translator, 16, 2, &code)
                                      : take_number(translator, 8, 3, &code);
        if (valid && code >= 0x80)
            return refuse(translator, "an escape for a byte above 127");
    }
    if (!valid)
        return fail(translator, "an escape has too few digits");
    member->code = (uint32_t)code;
    return 0;
}

/* After a backslash: the escapes that mean the same inside and outside brackets. */
static int read_escape(Translator *translator, Member *member)
{
    static const char controls[] = "tnrfvaeb", control_codes[] = "\t\n\r\f\v\a\033\b";
    static const char set_letters[] = "dwsh";
    static const char *const sets[] = {"0-9", "0-9A-Z_a-z", "\\x09-\\x0d\\x20", "0-9A-Fa-f"};
    if (translator->rest.len == 0)
        return fail(translator, "it ends in a backslash");
    char letter = translator->rest.ptr[0];
    member->negated = isupper((unsigned char)letter);
    if (sees_one_of(translator, "ux01234567"))
        return read_numeric_escape(translator, member);
    if (take(translator, "p{") || take(translator, "P{"))
        return read_property(translator, member);
    if (sees(translator, "M-"))
        return refuse(translator, "the escape \\M-");
    if (take(translator, "c") || take(translator, "C-")) {
        if (translator->rest.len == 0 || sees(translator, "\\"))
            return fail(translator, "a letter must follow \\c");
        member->code = take_character(translator);
        member->code = member->code == '?' ? 0x7F : member->code & 0x1F;
        return 0;
    }
    if (sees_one_of(translator, "dwshDWSH"))
        member->set = sets[strchr(set_letters, tolower((unsigned char)letter)) - set_letters];
    bool is_control = sees_one_of(translator, controls);
    member->code = take_character(translator);
    if (is_control)
        member->code = (uint32_t)control_codes[strchr(controls, letter) - controls];
    return 0;
}

static int read_class_member(Translator *translator, Member *member)
{
    Str name, after;
    *member = (Member){0};
    if (take(translator, "\\"))
        return read_escape(translator, member);
    if (sees(translator, "[:") && str_cut(str_skip(translator->rest, 2), STR(":]"), &name, &after)) {
        member->negated = str_starts_with(name, STR("^"));
        member->set = named_set(translator, str_skip(name, member->negated));
        if (member->set) {
            translator->rest = after;
            return 0;
        }
    }
    member->code = take_character(translator);
    return 0;
}

static bool sees_nested_class(const Translator *translator)
{
    Translator ahead = *translator;
    Member member;
    return sees(translator, "[") && read_class_member(&ahead, &member) == 0 && !member.set;
}

static int translate_class(Translator *translator, Buf *out);

/* One member or range. What PCRE2's brackets can hold goes to `plain`, and the rest to `others`, after a `|`.
 */
static int translate_class_item(Translator *translator, Buf *plain, Buf *others)
{
    Member member, last;
    if (sees_nested_class(translator)) {
        buf_add_char(others, '|');
        return translate_class(translator, others);
    }
    TRY(read_class_member(translator, &member));
    if (member.set) {
        if (sees(translator, "-") && !sees(translator, "-]") && !sees(translator, "-&&") &&
            !sees(translator, "-["))
            return fail(translator, "a range starts with a set of characters; write \\- for the sign");
        buf_printf(member.negated ? others : plain, member.negated ? "|[^%s]" : "%s", member.set);
        return 0;
    }
    add_character(plain, member.code);
    if (translator->rest.len < 2 || sees(translator, "-]") || sees(translator, "-&&") ||
        sees(translator, "-[") || !take(translator, "-"))
        return 0;
    TRY(read_class_member(translator, &last));
    if (last.set)
        return fail(translator, "a range ends in a set of characters");
    buf_add_char(plain, '-');
    add_character(plain, last.code);
    return 0;
}

/* Up to `&&` or the closing bracket. *ret_is_plain tells that it wrote one pair of brackets. */
static int translate_class_union(Translator *translator, bool first, Buf *out, bool *ret_is_plain)
{
    Buf plain = {.run = translator->run}, others = {.run = translator->run};
    for (; (first || !sees(translator, "]")) && !sees(translator, "&&"); first = false) {
        if (translator->rest.len == 0)
            return fail(translator, "a ']' is missing");
        TRY(translate_class_item(translator, &plain, &others));
    }
    *ret_is_plain = plain.len && !others.len;
    if (*ret_is_plain)
        buf_printf(out, "[%s]", buf_str(&plain).ptr);
    else if (plain.len)
        buf_printf(out, "(?>[%s]%s)", buf_str(&plain).ptr, buf_str(&others).ptr);
    else
        buf_printf(out, "(?>(?!)%s)", buf_str(&others).ptr);
    return 0;
}

/* PCRE2 has no nested classes and no `&&`, so those become alternatives and look-aheads. */
static int translate_class(Translator *translator, Buf *out)
{
    if (++translator->depth > REGEX_DEPTH_MAX)
        return fail(translator, "it is nested too deeply");
    take(translator, "[");
    bool negated = take(translator, "^"), is_plain;
    Buf conditions = {.run = translator->run}, set = {.run = translator->run};
    TRY(translate_class_union(translator, true, &set, &is_plain));
    while (take(translator, "&&")) {
        buf_printf(&conditions, "(?=%s)", buf_str(&set).ptr);
        set.len = 0;
        TRY(translate_class_union(translator, false, &set, &is_plain));
    }
    take(translator, "]");
    translator->depth--;
    if (is_plain && conditions.len == 0)
        buf_printf(out, "[%s%s", negated ? "^" : "", buf_str(&set).ptr + 1);
    else
        buf_printf(out, negated ? "(?:(?!%s%s)(?s:.))" : "(?:%s%s)", buf_str(&conditions).ptr,
                   buf_str(&set).ptr);
    return 0;
}

/* After a backslash, outside brackets. */
static int translate_escape(Translator *translator, Buf *out)
{
    Translator ahead = *translator;
    Member member = {0};
    int64_t group;
    Str name;
    if (sees_one_of(translator, "zZ")) {
        /* PCRE2 10.42's own also match before any byte that is not UTF-8. */
        buf_add_text(out, take_character(translator) == 'z' ? "(?-m:$)" : "(?=\\n?(?-m:$))");
    } else if (sees_one_of(translator, "AbBGKRX")) {
        buf_printf(out, "\\%c", (char)take_character(translator));
    } else if (sees(translator, "k<") || sees(translator, "g<") || sees(translator, "k'") ||
               sees(translator, "g'")) {
        bool is_call = take_character(translator) == 'g';
        TRY(take_until(translator, take_character(translator) == '<' ? ">" : "'", &name));
        buf_printf(out, is_call ? "\\g<%.*s>" : "\\g{%.*s}", STR_ARG(name));
    } else if (!sees(translator, "0") && take_number(&ahead, 10, 4, &group) &&
               (group < 10 || group <= translator->groups)) {
        *translator = ahead;
        buf_printf(out, "\\g{%" PRId64 "}", group);
    } else {
        TRY(read_escape(translator, &member));
        if (member.set)
            buf_printf(out, "[%s%s]", member.negated ? "^" : "", member.set);
        else
            add_character(out, member.code);
    }
    return 0;
}

static int translate_sequence(Translator *translator, Buf *out);

/* After `(?`. *ret_is_isolated tells `(?i)` from `(?i:`. */
static int translate_options(Translator *translator, Buf *out, bool *ret_is_isolated)
{
    bool on = true;
    buf_add_text(out, "(?");
    while (sees_one_of(translator, "imx-")) {
        uint32_t option = take_character(translator);
        on = on && option != '-';
        unsigned flag = option == 'x' ? REGEX_EXTENDED : option == 'i' ? REGEX_IGNORE_CASE : 0;
        translator->flags = on ? translator->flags | flag : translator->flags & ~flag;
        if (option != 'x')
            buf_add_char(out, (char)(option == 'm' ? 's' : option));
    }
    if (sees_one_of(translator, "adu~"))
        return refuse(translator,
                      text_format(translator->run, "the group option (?%c", translator->rest.ptr[0]));
    *ret_is_isolated = take(translator, ")");
    if (!*ret_is_isolated && !take(translator, ":"))
        return fail(translator, "a group has an unknown option");
    buf_add_char(out, ':');
    return 0;
}

/* After `(`. In Ruby, `(?i)` opens a group that lasts as long as the one around it. */
static int translate_group(Translator *translator, Buf *out)
{
    static const char *const shared[] = {"?=", "?!", "?<=", "?<!", "?>"};
    bool is_isolated = false;
    unsigned outer_flags = translator->flags;
    size_t kind = 0;
    Str name;
    while (kind < COUNT_OF(shared) && !take(translator, shared[kind]))
        kind++;
    if (kind < COUNT_OF(shared)) {
        buf_printf(out, "(%s", shared[kind]);
    } else if (take(translator, "?(")) {
        TRY(take_until(translator, ")", &name));
        buf_printf(out, "(?(%.*s)", STR_ARG(name));
    } else if (sees(translator, "?<") || sees(translator, "?'")) {
        take(translator, "?");
        TRY(take_until(translator, take_character(translator) == '<' ? ">" : "'", &name));
        buf_printf(out, "(?<%.*s>", STR_ARG(name));
        translator->has_names = true;
    } else if (take(translator, "?")) {
        TRY(translate_options(translator, out, &is_isolated));
    } else {
        buf_add_char(out, '(');
        translator->groups++;
    }
    TRY(translate_sequence(translator, out));
    buf_add_char(out, ')');
    translator->flags = outer_flags;
    return is_isolated || take(translator, ")") ? 0 : fail(translator, "a ')' is missing");
}

/* NULL if there is none here. In Ruby, `{2}?` and `{1,2}+` are two quantifiers each. */
static const char *take_quantifier(Translator *translator)
{
    Run *run = translator->run;
    if (sees_one_of(translator, "*+?")) {
        Str start = translator->rest;
        take_character(translator);
        return str_c(run, str_slice(start, 0, take(translator, "?") || take(translator, "+") ? 2 : 1));
    }
    Translator ahead = *translator;
    int64_t low = 0, high;
    if (!take(&ahead, "{"))
        return NULL;
    bool has_low = take_number(&ahead, 10, 9, &low), has_comma = take(&ahead, ",");
    bool has_high = has_comma && take_number(&ahead, 10, 9, &high);
    if ((!has_low && !has_high) || !take(&ahead, "}"))
        return NULL;
    *translator = ahead;
    return text_format(run, "{%" PRId64 "%s%s}%s", low, has_comma ? "," : "",
                       has_high ? text_format(run, "%" PRId64, high) : "",
                       has_comma && take(translator, "?") ? "?" : "");
}

static bool skip_ignored(Translator *translator)

{
    Str comment;
    bool extended = translator->flags & REGEX_EXTENDED;
    if (extended && sees_one_of(translator, " \t\n\r\f"))
        return take_character(translator);
    if (extended && sees(translator, "#"))
        return str_next_line(&translator->rest, &comment);
    return sees(translator, "(?#") && str_contains(translator->rest, STR(")")) &&
           take_until(translator, ")", &comment) == 0;
}

static void group_from(Buf *out, size_t start)
{
    Str tail = str_copy(out->run, str_skip(buf_str(out), start));
    out->len = start;
    buf_printf(out, "(?:%.*s)", STR_ARG(tail));
}

static int translate_atom(Translator *translator, Buf *out)
{
    if (take(translator, "("))
        return translate_group(translator, out);
    if (sees(translator, "["))
        return translate_class(translator, out);
    if (take(translator, "\\"))
        return translate_escape(translator, out);
    if (sees_one_of(translator, ".^$"))
        buf_add_char(out, (char)take_character(translator));
    else
        add_character(out, take_character(translator));
    return 0;
}

/* Up to a `)`, or the end. */
static int translate_sequence(Translator *translator, Buf *out)
{
    if (++translator->depth > REGEX_DEPTH_MAX)
        return fail(translator, "it is nested too deeply");
    size_t atom = SIZE_MAX, repeats = 0;
    bool is_anchor = false;
    while (translator->rest.len && !sees(translator, ")")) {
        if (skip_ignored(translator))
            continue;
        const char *quantifier = take_quantifier(translator);
        if (quantifier) {
            if (atom == SIZE_MAX || repeats > REGEX_DEPTH_MAX)
                return fail(translator, "a quantifier has nothing to repeat");
            if (repeats++ || is_anchor)
                group_from(out, atom);
            buf_add_text(out, quantifier);
        } else if (take(translator, "|")) {
            buf_add_char(out, '|');
            atom = SIZE_MAX;
        } else {
            Str next = translator->rest;
            is_anchor = sees_one_of(translator, "^$") ||
                        (next.len > 1 && next.ptr[0] == '\\' && is_one_of(next.ptr[1], "AzZbBG"));
            atom = out->len;
            repeats = 0;
            TRY(translate_atom(translator, out));
        }
    }
    translator->depth--;
    return 0;
}

int regex_translate(Run *run, Str source, unsigned flags, Translation *ret_translation)
{
    Translator translator = {.run = run, .rest = source, .flags = flags};
    Buf out = {.run = run};
    if (!utf8_is_valid(source))
        return fail(&translator, "it is not UTF-8");
    TRY(translate_sequence(&translator, &out));
    if (translator.rest.len)
        return fail(&translator, "a ')' closes nothing");
    *ret_translation = (Translation){buf_str(&out), translator.has_names};
    return 0;
}
