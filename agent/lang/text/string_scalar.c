#include "lang/text/string_scalar.h"

#include "base/base64.h"
#include "base/dialect.h"
#include "lang/convert.h"
#include "lang/text/letter_case.h"

#include <string.h>

#define INTEGER_LETTERS "dxXobB"
#define NUMBER_LETTERS INTEGER_LETTERS "eEfgGaA"

int string_scalar_check_letter(Run *run, Conversion conversion, Value value, const char *letters)
{
    if (strchr(letters, conversion.letter))
        return 0;
    return error_set(run, NO_POS, "there is no format %%%c for %s, only those with the letters '%s'",
                     conversion.letter, value_kind_name(value), letters);
}

static Str in_quotes(Run *run, Str text)
{
    return str_concat(run, STR("\""), str_concat(run, text, STR("\"")));
}

static Str puppet_quoted(Run *run, Str text, bool doubled)
{
    Buf out = {.run = run};
    format_quoted(&out, text, doubled);
    return buf_str(&out);
}

static Str undef_text(Conversion conversion)
{
    bool other = conversion.alternative;
    switch (conversion.letter) {
    case 'n':
        return other ? STR("null") : STR("nil");
    case 'u':
        return other ? STR("undefined") : STR("undef");
    case 'v':
        return STR("n/a");
    case 'V':
        return STR("N/A");
    case 's':
        return other ? STR("\"\"") : STR("");
    case 'p':
        return other ? STR("\"undef\"") : STR("undef");
    default:
        return STR("NaN");
    }
}

static Str boolean_text(Run *run, Conversion conversion, bool truth)
{
    Str text = strchr("yY", conversion.letter) ? (truth ? STR("yes") : STR("no"))
                                               : (truth ? STR("true") : STR("false"));
    if (strchr("TY", conversion.letter))
        text = text_capitalize(run, text);
    return conversion.alternative && strchr("tTyY", conversion.letter) ? str_slice(text, 0, 1) : text;
}

static Str string_text(Run *run, Conversion conversion, Str text)
{
    switch (conversion.letter) {
    case 's':
        return text;
    case 'p':
        return puppet_quoted(run, text,
                             conversion.alternative && dialect_has(run, DIALECT_FORCED_DOUBLE_QUOTES));
    case 'c':
        text = text_capitalize(run, text);
        break;
    case 'C':
        text = text_capitalize_parts(run, text, STR("::"), STR("::"));
        break;
    case 'u':
        text = text_upcase(run, text);
        break;
    case 'd':
        text = text_downcase(run, text);
        break;
    default:
        text = str_trim(text);
    }
    return conversion.alternative ? puppet_quoted(run, text, false) : text;
}

static Str binary_text(Run *run, char letter, Str bytes)
{
    switch (letter) {
    case 's':
        return bytes;
    case 'b':
        return base64_text(run, bytes, BASE64_LINES);
    case 'u':
        return base64_text(run, bytes, BASE64_URL_SAFE);
    case 't':
        return STR("Binary");
    case 'T':
        return STR("BINARY");
    default:
        return base64_text(run, bytes, BASE64_STRICT);
    }
}

static int add_binary(Buf *out, Conversion conversion, Str bytes)
{
    bool is_call = conversion.letter == 'p';
    Value text = value_string(binary_text(out->run, conversion.letter, bytes));
    conversion.letter = conversion.alternative && !is_call ? 'p' : 's';
    buf_add_text(out, is_call ? "Binary(\"" : "");
    TRY(conversion_apply(out, conversion, text));
    buf_add_text(out, is_call ? "\")" : "");
    return 0;
}

static int add_number(Buf *out, Conversion conversion, Value number)
{
    if (number.kind == VALUE_BOOLEAN)
        number = value_integer(number.boolean);
    if (number.kind == VALUE_INTEGER && !strchr(INTEGER_LETTERS, conversion.letter))
        number = value_float((double)number.integer);

    return conversion_apply(out, conversion, number);
}

/* As interpolation prints it, or for %c as a character. With `#`, all but %p put it in quotes. */
static int plain_text(Run *run, Conversion conversion, Value value, Str *ret_text)
{
    Buf out = {.run = run};
    TRY(conversion.letter == 'c' ? conversion_apply(&out, (Conversion){.letter = 'c'}, value)
                                 : format_append(&out, value));
    Str text = conversion.letter == 'D' ? text_capitalize(run, buf_str(&out)) : buf_str(&out);
    bool is_quoted = conversion.alternative && (conversion.letter != 'p' || value.kind == VALUE_DEFAULT);
    *ret_text = is_quoted ? in_quotes(run, text) : text;
    return 0;
}

static Str uri_text(Run *run, Conversion conversion, Value uri)
{
    Str quoted = puppet_quoted(run, uri.notation->text, false);
    if (conversion.letter == 'p')
        return str_format(run, "URI(%.*s)", STR_ARG(quoted));
    return conversion.alternative ? quoted : uri.notation->text;
}

int string_scalar_add(Buf *out, Conversion conversion, Value value)
{
    static const char *const letters[VALUE_ERROR + 1] = {
        [VALUE_UNDEF] = "nuvVsp" NUMBER_LETTERS,
        [VALUE_DEFAULT] = "dDsp",
        [VALUE_BOOLEAN] = "tTyYsp" NUMBER_LETTERS,
        [VALUE_INTEGER] = "csp" NUMBER_LETTERS,
        [VALUE_FLOAT] = "sp" NUMBER_LETTERS,
        [VALUE_STRING] = "cCudspt",
        [VALUE_BINARY] = "bButTsp",
        [VALUE_REGEXP] = "sp",
        [VALUE_URI] = "sp",
        [VALUE_TYPE] = "sp",
        [VALUE_REFERENCE] = "sp",
    };
    Run *run = out->run;
    Str text;
    if (!letters[value.kind])
        return conversion_apply(out, conversion, value);
    TRY(string_scalar_check_letter(run, conversion, value, letters[value.kind]));
    if (value.kind == VALUE_BINARY)
        return add_binary(out, conversion, value.string);
    if ((value_is_number(value) || value.kind == VALUE_BOOLEAN) && strchr(NUMBER_LETTERS, conversion.letter))
        return add_number(out, conversion, value);

    if (value.kind == VALUE_UNDEF)
        text = undef_text(conversion);
    else if (value.kind == VALUE_BOOLEAN)
        text = boolean_text(run, conversion, value.boolean);
    else if (value.kind == VALUE_STRING)
        text = string_text(run, conversion, value.string);
    else if (value.kind == VALUE_REGEXP && conversion.letter == 's')
        text = conversion.alternative ? puppet_quoted(run, value.string, false) : value.string;
    else if (value.kind == VALUE_URI)
        text = uri_text(run, conversion, value);
    else
        TRY(plain_text(run, conversion, value, &text));
    conversion_add_text(out, conversion, text);
    return 0;
}
