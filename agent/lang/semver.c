#include "lang/semver.h"

#include "lang/format.h"
#include "lang/functions/core.h"
#include "lang/text/character.h"

#include <ctype.h>
#include <inttypes.h>

#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

static bool is_digits(Str text)
{
    for (size_t i = 0; i < text.len; i++)
        if (!isdigit((unsigned char)text.ptr[i]))
            return false;
    return text.len > 0;
}

static bool has_leading_zero(Str text)
{
    return text.len > 1 && text.ptr[0] == '0' && is_digits(text);
}

/* Identifiers with dots between. */
static bool is_qualifier(Str text, bool allows_leading_zeros)
{
    for (bool more = true; more;) {
        Str part;
        more = str_cut(text, STR("."), &part, &text);
        if (part.len == 0 || (!allows_leading_zeros && has_leading_zero(part)))
            return false;
        for (size_t i = 0; i < part.len; i++)
            if (!isalnum((unsigned char)part.ptr[i]) && part.ptr[i] != '-')
                return false;
    }
    return true;
}

const SemVer *semver_new(Run *run, SemVer parts)
{
    SemVer *version = NEW(run, SemVer);
    Str text = str_format(run, "%" PRId64 ".%" PRId64 ".%" PRId64 "%s%.*s%s%.*s", parts.numbers[0],
                          parts.numbers[1], parts.numbers[2], parts.prerelease.len ? "-" : "",
                          STR_ARG(parts.prerelease), parts.build.len ? "+" : "", STR_ARG(parts.build));

    *version = parts;
    version->notation = (Notation){.text = text, .identity = text};
    return version;
}

int semver_read_partial(Run *run, Str text, const SemVer **ret_version)
{
    SemVer parts = {0};
    bool has_build = str_cut(text, STR("+"), &text, &parts.build),
         has_prerelease = str_cut(text, STR("-"), &text, &parts.prerelease);
    int count = 0, known = 0;

    for (bool more = true; more; count++) {
        Str number;
        more = str_cut(text, STR("."), &number, &text);
        if (count == COUNT_OF(parts.numbers))
            return -1;
        if (number.len == 1 && is_one_of(number.ptr[0], "xX*"))
            continue;
        /* A range may need the number after this one. */
        if (!is_digits(number) || has_leading_zero(number) ||
            !str_to_int(number, 10, &parts.numbers[count]) || parts.numbers[count] == INT64_MAX)
            return -1;
        known += known == count;
    }
    if (((has_build || has_prerelease) && count < 3) || (has_build && !is_qualifier(parts.build, true)) ||
        (has_prerelease && !is_qualifier(parts.prerelease, false)))
        return -1;
    *ret_version = semver_new(run, parts);
    return known;
}

const SemVer *semver_from_value(Run *run, Value value)
{
    const SemVer *version;

    if (value.kind == VALUE_SEMVER)
        return semver_of(value);
    if (value.kind != VALUE_STRING || value.string.len > SEMVER_TEXT_MAX)
        return NULL;
    /* As a command's output does, it may end in a line break. */
    value.string.len -= str_ends_with(value.string, STR("\n"));
    return semver_read_partial(run, value.string, &version) == 3 ? version : NULL;
}

int semver_parse(Run *run, Str text, Value *ret_value)
{
    const SemVer *version = semver_from_value(run, value_string(text));

    if (text.len > SEMVER_TEXT_MAX)
        return error_set(run, NO_POS, "a SemVer may have at most %d bytes", SEMVER_TEXT_MAX);
    if (!version)
        return error_set(run, NO_POS, "the string %s cannot be converted to a SemVer, such as '1.2.3'",
                         format_for_message(run, value_string(text)));
    return give(ret_value, (Value){.kind = VALUE_SEMVER, .notation = &version->notation});
}

/* A number comes before a word. */
static int identifier_order(Str a, Str b)
{
    if (is_digits(a) != is_digits(b))
        return is_digits(a) ? -1 : 1;
    return is_digits(a) && a.len != b.len ? ORDER(a.len, b.len) : ORDER(str_compare(a, b), 0);
}

int semver_order(const SemVer *a, const SemVer *b)
{
    Str left = a->prerelease, right = b->prerelease;

    for (size_t i = 0; i < COUNT_OF(a->numbers); i++)
        if (a->numbers[i] != b->numbers[i])
            return ORDER(a->numbers[i], b->numbers[i]);
    if (left.len == 0 || right.len == 0)
        return ORDER(right.len, left.len);
    while (left.len && right.len) {
        Str first, second;
        str_cut(left, STR("."), &first, &left);
        str_cut(right, STR("."), &second, &right);
        int order = identifier_order(first, second);
        if (order)
            return order;
    }
    return ORDER(left.len, right.len);
}

static int new_from_text(Run *run, const Call *call, Value *ret_value)
{
    return semver_parse(run, call_text(call, 0), ret_value);
}

static int new_from_parts(Run *run, const Call *call, Value *ret_value)
{
    SemVer parts = {.numbers = {call_named(call, 0, "major").integer, call_named(call, 1, "minor").integer,
                                call_named(call, 2, "patch").integer}};
    Value prerelease = call_named(call, 3, "prerelease"), build = call_named(call, 4, "build");

    if (prerelease.kind == VALUE_STRING)
        parts.prerelease = prerelease.string;
    if (build.kind == VALUE_STRING)
        parts.build = build.string;
    return semver_parse(run, semver_new(run, parts)->notation.text, ret_value);
}

#define QUALIFIER "Pattern[/\\A[0-9A-Za-z-]+(?:\\.[0-9A-Za-z-]+)*\\z/]"

const Function semver_constructors[] = {
    {"SemVer", "String $text", new_from_text},
    {"SemVer",
     "Integer[0] $major, Integer[0] $minor, Integer[0] $patch, " QUALIFIER " $prerelease = undef, " QUALIFIER
     " $build = undef",
     new_from_parts},
    {"SemVer",
     "Struct[{major => Integer[0], minor => Integer[0], patch => Integer[0], Optional[prerelease] "
     "=> " QUALIFIER ", Optional[build] => " QUALIFIER "}] $parts",
     new_from_parts},
    {0},
};
