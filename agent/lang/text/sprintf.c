#include "base/dialect.h"
#include "base/utf8.h"
#include "lang/convert.h"
#include "lang/text/character.h"
#include "lang/text/conversion.h"
#include "lang/text/time.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static void add_padding(Buf *out, Conversion conversion, size_t used)
{
    if ((size_t)conversion.width > used)
        buf_add_repeated(out, ' ', (size_t)conversion.width - used);
}

void conversion_add_text(Buf *out, Conversion conversion, Str text)
{
    if (conversion.precision >= 0)
        text.len = utf8_offset(text, (size_t)conversion.precision);
    if (!conversion.left)
        add_padding(out, conversion, utf8_length(text));
    buf_add(out, text);
    if (conversion.left)
        add_padding(out, conversion, utf8_length(text));
}

static const char *sign_of(Conversion conversion, bool negative)
{
    return negative ? "-" : conversion.plus ? "+" : conversion.space ? " " : "";
}

/* `head` is the sign and the prefix. The digits are filled out to `least`, or with the 0 flag to the width.
 */
static void add_digits(Buf *out, Conversion conversion, Str head, Str digits, char filler, size_t least)
{
    Buf number = {.run = out->run};
    if (conversion.zero && !conversion.left && (size_t)conversion.width > head.len)
        least = (size_t)conversion.width - head.len;
    buf_add(&number, head);
    buf_add_repeated(&number, filler, least > digits.len ? least - digits.len : 0);
    buf_add(&number, digits);
    conversion.precision = -1;
    conversion_add_text(out, conversion,
                        isupper((unsigned char)conversion.letter) ? str_upper(out->run, buf_str(&number))
                                                                  : buf_str(&number));
}

static void add_integer(Buf *out, Conversion conversion, int64_t number)
{
    static const char numerals[] = "0123456789abcdef";
    int letter = tolower((unsigned char)conversion.letter);
    unsigned radix = letter == 'x' ? 16 : letter == 'o' ? 8 : letter == 'b' ? 2 : 10;
    /* With no sign flag, Ruby shows a negative number's two's complement: -255 is "..f01". */
    bool complement = number < 0 && radix != 10 && !conversion.plus && !conversion.space;
    uint64_t rest = complement ? ~(uint64_t)number : number < 0 ? -(uint64_t)number : (uint64_t)number;
    char digits[66], *end = digits + sizeof digits, *start = end;
    for (; rest; rest /= radix)
        *--start = numerals[complement ? radix - 1 - rest % radix : rest % radix];
    char filler = numerals[complement ? radix - 1 : 0];
    if (complement || (number == 0 && (conversion.precision != 0 || (radix == 8 && conversion.alternative))))
        *--start = filler;

    size_t least = (size_t)MAX_OF(conversion.precision - (complement ? 2 : 0), 0),
           size = (size_t)(end - start);
    const char *prefix = radix == 16                                  ? "0x"
                         : radix == 2                                 ? "0b"
                         : radix == 8 && !complement && least <= size ? "0"
                                                                      : "";
    Str head = str_format(out->run, "%s%s%s", complement ? "" : sign_of(conversion, number < 0),
                          conversion.alternative && number ? prefix : "", complement ? ".." : "");
    conversion.zero = conversion.zero && conversion.precision < 0;
    add_digits(out, conversion, head, (Str){start, size}, filler, least);
}

static Str float_digits(Run *run, Conversion conversion, long double size)
{
    int precision = conversion.precision;
    bool point = conversion.alternative;
    switch (tolower((unsigned char)conversion.letter)) {
    case 'f':
        return str_format(run, point ? "%#.*Lf" : "%.*Lf", precision, size);
    case 'e':
        return str_format(run, point ? "%#.*e" : "%.*e", precision, (double)size);
    case 'g':
        return str_format(run, point ? "%#.*g" : "%.*g", precision, (double)size);
    default:
        return str_skip(str_format(run, point ? "%#.*a" : "%.*a", precision, (double)size), strlen("0x"));
    }
}

static void add_float(Buf *out, Conversion conversion, long double number)
{
    const char *sign = sign_of(conversion, !isnan(number) && signbit(number));
    if (isfinite(number)) {
        Str head =
            str_format(out->run, "%s%s", sign, tolower((unsigned char)conversion.letter) == 'a' ? "0x" : "");
        add_digits(out, conversion, head, float_digits(out->run, conversion, fabsl(number)), '0', 0);
        return;
    }
    conversion.precision = -1;
    conversion_add_text(out, conversion, str_format(out->run, "%s%s", sign, isnan(number) ? "NaN" : "Inf"));
}

static int refuse_value(Run *run, Conversion conversion, Value value)
{
    return error_set(run, NO_POS, "the format %%%c cannot show %s", conversion.letter,
                     format_for_message(run, value));
}

static int apply_integer(Buf *out, Conversion conversion, Value value)
{
    int64_t number = value_is_time(value) ? time_whole_seconds(value) : value.integer;
    if (value.kind == VALUE_FLOAT)
        TRY(convert_float_to_integer(out->run, value.real, &number));
    else if (value.kind == VALUE_STRING ? !convert_ruby_integer(value.string, 0, &number)
                                        : value.kind != VALUE_INTEGER && !value_is_time(value))
        return refuse_value(out->run, conversion, value);
    add_integer(out, conversion, number);
    return 0;
}

static int apply_float(Buf *out, Conversion conversion, Value value)
{
    double number = value_is_time(value) ? time_seconds(value) : value.real;
    if (value.kind == VALUE_STRING ? !convert_ruby_float(out->run, value.string, &number)
                                   : !value_is_number(value) && !value_is_time(value))
        return refuse_value(out->run, conversion, value);
    add_float(out, conversion, value.kind == VALUE_INTEGER ? (long double)value.integer : number);
    return 0;
}

static int apply_character(Buf *out, Conversion conversion, Value value)
{
    Buf text = {.run = out->run};
    bool takes_first = value.kind == VALUE_STRING && dialect_has(out->run, DIALECT_FIRST_CHARACTER_FORMAT);
    if (value.kind == VALUE_FLOAT && fabs(value.real) <= INT32_MAX)
        value = value_integer((int64_t)value.real);
    if (value.kind == VALUE_INTEGER && value.integer >= 0 && value.integer <= 0x10FFFF)
        utf8_encode(&text, (uint32_t)value.integer);
    else if (value.kind == VALUE_STRING)
        buf_add(&text, takes_first ? str_slice(value.string, 0, utf8_offset(value.string, 1)) : value.string);
    if (!takes_first && utf8_length(buf_str(&text)) != 1)
        return refuse_value(out->run, conversion, value);
    conversion.precision = -1;
    conversion_add_text(out, conversion, buf_str(&text));
    return 0;
}

int conversion_apply(Buf *out, Conversion conversion, Value value)
{
    char letter = conversion.letter;
    if (is_one_of(letter, "diuxXobB"))
        return apply_integer(out, conversion, value);
    if (is_one_of(letter, "feEgGaA"))
        return apply_float(out, conversion, value);
    if (letter == 'c')
        return apply_character(out, conversion, value);
    if (letter != 's' && letter != 'p')
        return error_set(out->run, NO_POS, "there is no format %%%c", letter ? letter : '?');
    Buf text = {.run = out->run};
    TRY(letter == 's' ? format_ruby_text(&text, value) : format_ruby_inspect(&text, value));
    conversion_add_text(out, conversion, buf_str(&text));
    return 0;
}

bool conversion_set_flag(Conversion *conversion, char flag)
{
    conversion->left |= flag == '-';
    conversion->plus |= flag == '+';
    conversion->space |= flag == ' ';
    conversion->alternative |= flag == '#';
    conversion->zero |= flag == '0';
    return is_one_of(flag, "-+ #0");
}

static int check_width(Run *run, int64_t width)
{
    if (width > FORMAT_WIDTH_MAX || width < -FORMAT_WIDTH_MAX)
        return error_set(run, NO_POS, "a format's width or precision may be at most %d", FORMAT_WIDTH_MAX);
    return 0;
}

int conversion_take_number(Run *run, Str *rest, int *ret_number)
{
    int number = 0;
    for (; rest->len && isdigit((unsigned char)rest->ptr[0]); *rest = str_skip(*rest, 1)) {
        number = number * 10 + rest->ptr[0] - '0';
        TRY(check_width(run, number));
    }
    *ret_number = number;
    return 0;
}

typedef enum Addressing { BY_NOTHING_YET, BY_ORDER, BY_NUMBER, BY_NAME } Addressing;

typedef struct Formatter {
    Run *run;
    Str rest;
    const Array *arguments;
    size_t next;
    Addressing addressing;
} Formatter;

static bool take(Formatter *formatter, char c)
{
    bool found = formatter->rest.len && formatter->rest.ptr[0] == c;
    formatter->rest = str_skip(formatter->rest, found);
    return found;
}

static int address(Formatter *formatter, Addressing addressing)
{
    if (formatter->addressing != BY_NOTHING_YET && formatter->addressing != addressing)
        return error_set(formatter->run, NO_POS, "a format cannot mix plain, numbered and named arguments");
    formatter->addressing = addressing;
    return 0;
}

/* Argument `number`, from 1; or with 0, the next. */
static int fetch(Formatter *formatter, int number, const Value **ret_argument)
{
    TRY(address(formatter, number ? BY_NUMBER : BY_ORDER));
    size_t index = number ? (size_t)number - 1 : formatter->next++;
    if (index >= formatter->arguments->count)
        return error_set(formatter->run, NO_POS, "the format needs more arguments");
    *ret_argument = &formatter->arguments->items[index];
    return 0;
}

static int fetch_named(Formatter *formatter, Str close, const Value **ret_argument)
{
    const Array *arguments = formatter->arguments;
    Str name;
    TRY(address(formatter, BY_NAME));
    if (!str_cut(formatter->rest, close, &name, &formatter->rest))
        return error_set(formatter->run, NO_POS, "a name in the format has no closing '%.*s'",
                         STR_ARG(close));
    if (arguments->count != 1 || arguments->items[0].kind != VALUE_HASH)
        return error_set(formatter->run, NO_POS, "a format with names needs one Hash as its argument");
    *ret_argument = hash_get(arguments->items[0].hash, value_string(name));
    return *ret_argument ? 0 : error_set(formatter->run, NO_POS, "the Hash has no key '%.*s'", STR_ARG(name));
}

/* Digits, `*` or `*1$`. */
static int take_width(Formatter *formatter, int *ret_width)
{
    bool is_argument = take(formatter, '*');
    const Value *argument;
    TRY(conversion_take_number(formatter->run, &formatter->rest, ret_width));
    if (!is_argument)
        return 0;
    TRY(fetch(formatter, take(formatter, '$') ? *ret_width : 0, &argument));
    if (argument->kind != VALUE_INTEGER)
        return error_set(formatter->run, NO_POS, "a format's '*' needs an Integer");
    TRY(check_width(formatter->run, argument->integer));
    *ret_width = (int)argument->integer;
    return 0;
}

/* One flag, width, precision, argument or letter. */
static int take_element(Formatter *formatter, Conversion *conversion, const Value **argument)
{
    char c = formatter->rest.ptr[0];
    if (take(formatter, '<') || take(formatter, '{')) {
        conversion->letter = c == '{' ? 's' : 0;
        return fetch_named(formatter, c == '<' ? STR(">") : STR("}"), argument);
    }
    if (c == '*' || (c >= '1' && c <= '9')) {
        int number;
        TRY(take_width(formatter, &number));
        if (c != '*' && take(formatter, '$'))
            return fetch(formatter, number, argument);
        conversion->left |= number < 0;
        conversion->width = abs(number);
        return 0;
    }
    take(formatter, c);
    if (c == '.')
        return take_width(formatter, &conversion->precision);
    if (!conversion_set_flag(conversion, c))
        conversion->letter = (char)(c ? c : '?');
    else if (conversion->width || conversion->precision >= 0)
        return error_set(formatter->run, NO_POS, "a format's flag '%c' must come before its width", c);
    return 0;
}

int format_sprintf(Run *run, Str format, const Array *arguments, Str *ret_text)
{
    Formatter formatter = {run, format, arguments};
    Buf out = {.run = run};
    Str text;
    while (str_cut(formatter.rest, STR("%"), &text, &formatter.rest)) {
        buf_add(&out, text);
        if (take(&formatter, '%') || str_starts_with(formatter.rest, STR("\n"))) {
            buf_add_char(&out, '%');
            continue;
        }
        Conversion conversion = {.precision = -1};
        const Value *argument = NULL;
        while (!conversion.letter) {
            if (formatter.rest.len == 0)
                return error_set(run, NO_POS,
                                 "the format ends after a '%%'; write '%%%%' for the sign itself");
            TRY(take_element(&formatter, &conversion, &argument));
        }
        if (!argument)
            TRY(fetch(&formatter, 0, &argument));
        TRY(conversion_apply(&out, conversion, *argument));
    }
    buf_add(&out, text);
    *ret_text = buf_str(&out);
    return 0;
}
