/* Numbers and bytes from text. */
#include "lang/convert.h"
#include "lang/text/character.h"

#include <ctype.h>
#include <math.h>
#include <sodium.h>
#include <stdlib.h>
#include <string.h>

/* Far more digits than any float needs. */
#define FLOAT_TEXT_MAX 1024

static Str skip_blanks(Str text)
{
    while (text.len && isblank((unsigned char)text.ptr[0]))
        text = str_skip(text, 1);
    return text;
}

static bool take_one_of(Str *text, const char *set)
{
    bool found = text->len && is_one_of(text->ptr[0], set);
    *text = str_skip(*text, found);
    return found;
}

static bool take_digits(Str *text)
{
    size_t before = text->len;
    while (take_one_of(text, "0123456789"))
        continue;
    return text->len < before;
}

static bool take_minus(Str *text)
{
    return !take_one_of(text, "+") && take_one_of(text, "-");
}

/* Digits only; with `underscores`, single ones may stand between them. */
static bool read_integer(Str digits, int radix, bool negative, bool underscores, int64_t *ret_number)
{
    int64_t number = 0;
    for (size_t i = 0; i < digits.len; i++) {
        unsigned char c = (unsigned char)digits.ptr[i];
        if (c == '_' && underscores && i > 0 && i + 1 < digits.len && digits.ptr[i - 1] != '_')
            continue;
        int digit = isdigit(c) ? c - '0' : isalpha(c) ? tolower(c) - 'a' + 10 : radix;
        if (digit >= radix || __builtin_mul_overflow(number, radix, &number) ||
            __builtin_add_overflow(number, negative ? -digit : digit, &number))
            return false;
    }
    *ret_number = number;
    return digits.len > 0;
}

static int prefix_radix(Str text)
{
    if (text.len < 2 || text.ptr[0] != '0')
        return 0;
    int letter = tolower((unsigned char)text.ptr[1]);
    return letter == 'x' ? 16 : letter == 'b' ? 2 : letter == 'o' ? 8 : letter == 'd' ? 10 : 0;
}

bool convert_text_to_number(Str text, Value *ret_number)
{
    text = skip_blanks(text);
    bool negative = take_minus(&text);
    text = skip_blanks(text);
    while (text.len && isblank((unsigned char)text.ptr[text.len - 1]))
        text.len--;

    Str rest = text;
    bool is_hexadecimal = prefix_radix(text) == 16;
    if (!take_digits(&rest))
        return false;
    if (is_hexadecimal || rest.len == 0) {
        int64_t integer;
        int radix = is_hexadecimal ? 16 : text.ptr[0] == '0' ? 8 : 10;
        if (!read_integer(str_skip(text, is_hexadecimal ? 2 : 0), radix, negative, false, &integer))
            return false;
        *ret_number = value_integer(integer);
        return true;
    }
    if (take_one_of(&rest, ".") && !take_digits(&rest))
        return false;
    bool has_exponent = take_one_of(&rest, "eE");
    if (has_exponent) {
        take_one_of(&rest, "-");
        if (!take_digits(&rest))
            return false;
    }
    char copy[FLOAT_TEXT_MAX];
    if (rest.len || text.len >= sizeof copy)
        return false;
    *(char *)mempcpy(copy, text.ptr, text.len) = 0;
    double real = strtod(copy, NULL);
    /* Puppet takes "0e5" for text, lest digests that look like it be equal. */
    if (isinf(real) || (has_exponent && tolower((unsigned char)copy[strspn(copy, "0.")]) == 'e'))
        return false;
    *ret_number = value_float(negative ? -real : real);
    return true;
}

bool convert_ruby_integer(Str text, int radix, int64_t *ret_number)
{
    text = str_trim(text);
    bool negative = take_minus(&text);
    int prefixed = prefix_radix(text);
    if (prefixed && (radix == 0 || radix == prefixed))
        return read_integer(str_skip(text, 2), prefixed, negative, true, ret_number);
    if (radix == 0)
        radix = str_starts_with(text, STR("0")) ? 8 : 10;
    return read_integer(text, radix, negative, true, ret_number);
}

bool convert_ruby_float(Run *run, Str text, double *ret_number)
{
    Buf plain = {.run = run};
    text = str_trim(text);
    for (size_t i = 0; i < text.len; i++) {
        char c = text.ptr[i];
        bool before_digit = i + 1 < text.len && isdigit((unsigned char)text.ptr[i + 1]);
        if (c == '.' && !before_digit)
            return false;
        if (c != '_' || !before_digit || i == 0 || !isdigit((unsigned char)text.ptr[i - 1]))
            buf_add_char(&plain, c);
    }
    char *end;
    double number = strtod(buf_str(&plain).ptr, &end);
    if (plain.len == 0 || end != plain.data + plain.len || strpbrk(plain.data, "nN"))
        return false;
    *ret_number = number;
    return true;
}

int convert_float_to_integer(Run *run, long double number, int64_t *ret_number)
{
    if (!(number >= (long double)INT64_MIN && number <= (long double)INT64_MAX))
        return error_set(run, NO_POS, "%Lg does not fit in an Integer of 64 bits", number);
    *ret_number = (int64_t)number;
    return 0;
}

bool convert_from_base64(Run *run, Str text, Str *ret_bytes)
{
    unsigned char *bytes = NEW_ARRAY(run, unsigned char, text.len + 1);
    size_t size;
    text = str_trim(text);
    while (str_ends_with(text, STR("=")))
        text.len--;
    if (sodium_base642bin(bytes, text.len, text.len ? text.ptr : "", text.len, " \t\r\n", &size, NULL,
                          sodium_base64_VARIANT_ORIGINAL_NO_PADDING) != 0)
        return false;
    *ret_bytes = (Str){(char *)bytes, size};
    return true;
}
