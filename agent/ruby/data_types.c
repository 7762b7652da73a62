/* Data types, for any Ruby in the helper. A resource type needs them when the manifests are long evaluated.
 */
#include "lang/convert.h"
#include "lang/semver.h"
#include "ruby/request.h"

/* Takes a type, or the text of one. */
static int type_argument(Run *run, RubyHelper *ruby, const RubyRequest *request, Value given,
                         const DataType **ret_type)
{
    const DataType *type = given.kind == VALUE_STRING ? map_get(&ruby->parsed_types, given.string)
                                                      : datatype_from_value(run, given);
    if (!type && given.kind == VALUE_STRING) {
        TRY(datatype_parse(run, str_copy(run, given.string), ruby->resolver, &type));
        map_set(run, &ruby->parsed_types, given.string, type);
    }
    if (!type)
        return error_set(run, NO_POS, "expected a type, got %s (in %s)", value_kind_name(given),
                         request->file);
    *ret_type = type;
    return 0;
}

static int serve_parse_type(Run *run, RubyHelper *ruby, const RubyRequest *request, const Value *arguments,
                            Value *ret_value)
{
    const DataType *type;
    TRY(type_argument(run, ruby, request, arguments[0], &type));
    *ret_value = datatype_to_value(run, type);
    return 0;
}

static int serve_is_instance(Run *run, RubyHelper *ruby, const RubyRequest *request, const Value *arguments,
                             Value *ret_value)
{
    const DataType *type;
    TRY(type_argument(run, ruby, request, arguments[0], &type));
    int result = datatype_is_instance(run, type, arguments[1]);
    TRY(result);
    *ret_value = value_boolean(result > 0);
    return 0;
}

/* Takes a type, a value and a subject. Gives "" if the value fits. */
static int serve_mismatch(Run *run, RubyHelper *ruby, const RubyRequest *request, const Value *arguments,
                          Value *ret_value)
{
    const DataType *type;
    TRY(type_argument(run, ruby, request, arguments[0], &type));
    bool fits = datatype_assert(run, type, arguments[1], "%.*s", STR_ARG(arguments[2].string)) >= 0;
    *ret_value = value_string(fits ? STR("") : error_message(run, error_take(run)));
    return 0;
}

static int serve_infer_type(Run *run, UNUSED RubyHelper *ruby, UNUSED const RubyRequest *request,
                            const Value *arguments, Value *ret_value)
{
    const DataType *type;
    TRY(datatype_infer(run, arguments[0], &type));
    *ret_value = datatype_to_value(run, type);
    return 0;
}

static int serve_type_text(Run *run, UNUSED RubyHelper *ruby, UNUSED const RubyRequest *request,
                           const Value *arguments, Value *ret_value)
{
    const DataType *type = datatype_from_value(run, arguments[0]);
    if (type)
        *ret_value = value_string(datatype_text(run, type));
    return 0;
}

/* Takes a type and one argument for its `new`. Gives undef if that fails. */
static int serve_try_new(Run *run, RubyHelper *ruby, const RubyRequest *request, const Value *arguments,
                         Value *ret_value)
{
    const DataType *type;
    TRY(type_argument(run, ruby, request, arguments[0], &type));
    if (convert_new(run, type, &(Array){(Value *)&arguments[1], 1}, ret_value) < 0)
        error_take(run);
    return 0;
}

static int serve_order_versions(UNUSED Run *run, UNUSED RubyHelper *ruby, UNUSED const RubyRequest *request,
                                const Value *arguments, Value *ret_value)
{
    if (arguments[0].kind == VALUE_SEMVER && arguments[1].kind == VALUE_SEMVER)
        *ret_value = value_integer(semver_order(semver_of(arguments[0]), semver_of(arguments[1])));
    return 0;
}

static int serve_range_includes(Run *run, UNUSED RubyHelper *ruby, UNUSED const RubyRequest *request,
                                const Value *arguments, Value *ret_value)
{
    if (arguments[0].kind == VALUE_SEMVER_RANGE)
        *ret_value = value_boolean(semver_range_includes(run, arguments[0], arguments[1]));
    return 0;
}

static int serve_range_identity(UNUSED Run *run, UNUSED RubyHelper *ruby, UNUSED const RubyRequest *request,
                                const Value *arguments, Value *ret_value)
{
    if (arguments[0].kind == VALUE_SEMVER_RANGE)
        *ret_value = value_string(arguments[0].notation->identity);
    return 0;
}

const RubyService ruby_data_type_services[] = {
    {"parse_type", "s", serve_parse_type},
    {"is_instance", "**", serve_is_instance},
    {"mismatch", "**s", serve_mismatch},
    {"infer_type", "*", serve_infer_type},
    {"type_text", "*", serve_type_text},
    {"try_new", "s*", serve_try_new},
    {"order_versions", "**", serve_order_versions},
    {"range_includes", "**", serve_range_includes},
    {"range_identity", "*", serve_range_identity},
    {0},
};
