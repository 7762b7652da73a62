#include "yaml/scalar.h"

#include "base/buf.h"
#include "base/dialect.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"
#define HEX_DIGITS DIGITS "abcdefABCDEF"
#define SECONDS_PER_HOUR 3600
#define SEXAGESIMAL_BASE 60

typedef struct Guess {
    Value value;
    const char *doubt;
} Guess;

static bool take_one(Str *rest, const char *set)
{
    if (rest->len == 0 || rest->ptr[0] == '\0' || !strchr(set, rest->ptr[0]))
        return false;
    *rest = str_skip(*rest, 1);
    return true;
}

static size_t take_all(Str *rest, const char *set)
{
    size_t count = 0;
    while (take_one(rest, set))
        count++;
    return count;
}

static bool consists_of(Str text, const char *set)
{
    return take_all(&text, set) > 0 && text.len == 0;
}

static Str without_sign(Str text)
{
    take_one(&text, "+-");
    return text;
}

static Str without_separators(Run *run, Str text)
{
    return str_replace(run, str_replace(run, text, STR(","), STR("")), STR("_"), STR(""));
}

static bool guess_keyword(Str text, Guess *guess)
{
    static const struct {
        const char *lower, *capitalised, *upper;
        Value value;
    } keywords[] = {
        {"~", "~", "~", {.kind = VALUE_UNDEF}},
        {"null", "Null", "NULL", {.kind = VALUE_UNDEF}},
        {"true", "True", "TRUE", {.kind = VALUE_BOOLEAN, .boolean = true}},
        {"yes", "Yes", "YES", {.kind = VALUE_BOOLEAN, .boolean = true}},
        {"on", "On", "ON", {.kind = VALUE_BOOLEAN, .boolean = true}},
        {"false", "False", "FALSE", {.kind = VALUE_BOOLEAN}},
        {"no", "No", "NO", {.kind = VALUE_BOOLEAN}},
        {"off", "Off", "OFF", {.kind = VALUE_BOOLEAN}},
        {".inf", ".Inf", ".INF", {.kind = VALUE_FLOAT, .real = INFINITY}},
        {"+.inf", "+.Inf", "+.INF", {.kind = VALUE_FLOAT, .real = INFINITY}},
        {"-.inf", "-.Inf", "-.INF", {.kind = VALUE_FLOAT, .real = -INFINITY}},
        {".nan", ".NaN", ".NAN", {.kind = VALUE_FLOAT, .real = NAN}},
    };
    if (text.len > strlen("false"))
        return false;
    for (size_t i = 0; i < COUNT_OF(keywords); i++) {
        if (!str_equal_fold(text, str_from(keywords[i].lower)))
            continue;
        guess->value = keywords[i].value;
        if (!str_is(text, keywords[i].lower) && !str_is(text, keywords[i].capitalised) &&
            !str_is(text, keywords[i].upper))
            guess->doubt = "is a keyword to Puppet, and text to other YAML readers";
        return true;
    }
    return false;
}

/* A separator must stand between two digits. */
static bool is_decimal(Run *run, Str digits)
{
    if (dialect_has(run, DIALECT_YAML_LOOSE_COMMAS) && !str_starts_with(digits, STR(",")) &&
        str_contains(digits, STR(",")))
        digits = str_replace(run, digits, STR(","), STR(""));
    if (str_is(digits, "0"))
        return true;
    if (!take_one(&digits, "123456789"))
        return false;
    while (digits.len > 0) {
        take_one(&digits, ",_");
        if (!take_one(&digits, DIGITS))
            return false;
    }
    return true;
}

static bool guess_integer(Run *run, Str text, Guess *guess)
{
    Str digits = without_sign(text);
    int base = 10;
    if (str_starts_with(digits, STR("0b")) && consists_of(str_skip(digits, 2), "01_,"))
        base = 2;
    else if (str_starts_with(digits, STR("0x")) && consists_of(str_skip(digits, 2), HEX_DIGITS "_,"))
        base = 16;
    else if (str_starts_with(digits, STR("0")) && consists_of(str_skip(digits, 1), "01234567_,"))
        base = 8;
    else if (!is_decimal(run, digits))
        return false;

    digits = without_separators(run, base == 2 || base == 16 ? str_skip(digits, 2) : digits);
    int64_t number;
    if (!str_to_int(text.ptr[0] == '-' ? str_concat(run, STR("-"), digits) : digits, base, &number)) {
        guess->doubt = "is read as text, because it is not a 64-bit integer";
        return true;
    }
    guess->value = value_integer(number);
    if (str_contains(text, STR(",")))
        guess->doubt = "is a number to Puppet, which drops its commas, and text to other YAML readers";
    else if (base == 8)
        guess->doubt = "is an octal number to Puppet, and a decimal one to YAML 1.2 readers";
    return true;
}

static bool guess_float(Run *run, Str text, Guess *guess)
{
    Str rest = without_sign(text);
    bool has_whole = take_one(&rest, DIGITS);
    if (has_whole)
        take_all(&rest, DIGITS "_,");
    if (!take_one(&rest, "."))
        return false;
    if (take_all(&rest, DIGITS) == 0 && !has_whole)
        return false;
    if (take_one(&rest, "eE") && !(take_one(&rest, "+-") && take_all(&rest, DIGITS) > 0))
        return false;
    if (rest.len > 0)
        return false;

    guess->value = value_float(strtod(str_c(run, without_separators(run, text)), NULL));
    if (str_contains(text, STR(",")))
        guess->doubt = "is a number to Puppet, which drops its commas, and text to other YAML readers";
    return true;
}

/* As Ruby's to_f reads digits: up to the first underscore that is not between two of them. */
static double leading_number(Run *run, Str text)
{
    Buf number = {.run = run};
    for (size_t i = 0; i < text.len; i++) {
        if (text.ptr[i] != '_')
            buf_add_char(&number, text.ptr[i]);
        else if (text.ptr[i - 1] == '.' || !consists_of(str_slice(text, i + 1, i + 2), DIGITS))
            break;
    }
    return strtod(str_c(run, buf_str(&number)), NULL);
}

static bool take_sixtieths(Str *rest)
{
    Str start = *rest;
    size_t digits = take_all(rest, DIGITS);
    return digits == 1 || (digits == 2 && start.ptr[0] <= '5');
}

/* Ruby takes the first part for hours even if there are only two, and gives the sign to that part alone. */
static bool guess_sexagesimal(Run *run, Str text, Guess *guess)
{
    Str rest = without_sign(text);
    if (!take_one(&rest, DIGITS))
        return false;
    take_all(&rest, DIGITS "_");
    size_t colons = 0;
    for (; take_one(&rest, ":"); colons++)
        if (!take_sixtieths(&rest))
            return false;
    bool has_fraction = take_one(&rest, ".");
    if (has_fraction)
        take_all(&rest, DIGITS "_");
    if (colons < 1 || colons > 2 || rest.len > 0)
        return false;

    double total = 0, unit = SECONDS_PER_HOUR;
    StrList parts = str_split(run, text, STR(":"));
    FOR_EACH (part, &parts) {
        total += leading_number(run, *part) * unit;
        unit /= SEXAGESIMAL_BASE;
    }
    guess->doubt = "is a base-60 number to Puppet, and another number or text to other YAML readers";
    if (has_fraction)
        guess->value = value_float(total);
    else if (fabs(total) < 0x1p53)
        guess->value = value_integer((int64_t)total);
    else
        guess->doubt = "is read as text, because it is too large for a base-60 number";
    return true;
}

static bool looks_like_date(Str rest)
{
    if (take_all(&rest, DIGITS) != 4)
        return false;
    for (int part = 0; part < 2; part++) {
        size_t digits = take_one(&rest, "-") ? take_all(&rest, DIGITS) : 0;
        if (digits < 1 || digits > 2)
            return false;
    }
    return rest.len == 0 || (take_one(&rest, "Tt ") && take_all(&rest, DIGITS) > 0 && take_one(&rest, ":") &&
                             consists_of(rest, DIGITS ":.Z+- "));
}

static bool is_newer_number(Str text)
{
    Str rest = without_sign(text);
    if (str_starts_with(rest, STR("0o")))
        return consists_of(str_skip(rest, 2), "01234567");
    if (take_all(&rest, DIGITS) == 0)
        return false;
    if (take_one(&rest, "."))
        take_all(&rest, DIGITS);
    return rest.len == 0 || (take_one(&rest, "eE") && consists_of(without_sign(rest), DIGITS));
}

static const char *doubt_about_text(Str text)
{
    if (text.len > 1 && text.ptr[0] == ':')
        return "is read as text, but Puppet takes it for a Ruby symbol and fails";
    if (looks_like_date(text))
        return "is read as text, but Puppet takes it for a date and fails";
    if (is_newer_number(text))
        return "is text to Puppet, and a number to YAML 1.2 readers";
    return NULL;
}

Value yaml_scalar_guess(Run *run, Str text, const char **ret_doubt)
{
    Guess guess = {.value = value_string(text)};
    if (text.len == 0)
        guess.value = UNDEF;
    else if (!guess_keyword(text, &guess) && !guess_integer(run, text, &guess) &&
             !guess_float(run, text, &guess) && !guess_sexagesimal(run, text, &guess))
        guess.doubt = doubt_about_text(text);
    *ret_doubt = guess.doubt;
    return guess.value;
}
