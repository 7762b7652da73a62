/* Type text. It defines the alias `Self`, so it may refer to itself. Every type includes itself. */
#include "lang/datatype.h"
#include "lang/parser.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static int find_alias(UNUSED Run *run, void *alias, Str name, const DataType **ret_type)
{
    *ret_type = alias;
    return str_is(name, "Self");
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_RUN Run run = {0};
    DataType *alias = datatype_alias_new(&run, STR("Self"));
    TypeResolver resolver = {find_alias, alias};
    const Node *expression;
    const DataType *type, *inferred;
    if (parse_expression(&run, (Str){(const char *)data, size}, NO_POS, &expression) < 0 ||
        datatype_alias_define(&run, alias, expression, &resolver) < 0 ||
        datatype_evaluate(&run, expression, &resolver, &type) < 0)
        return 0;
    datatype_append(&(Buf){.run = &run}, alias);
    if (datatype_is_assignable(&run, alias, type) == 0)
        abort();
    datatype_is_assignable(&run, datatype_builtin(STR("RichData")), type);

    Value list = value_pair(&run, value_text("a"), value_pair(&run, value_integer(1), UNDEF));
    Hash hash = {0};
    hash_set_text(&run, &hash, "a", list);
    Value values[] = {UNDEF, value_text("a"),   value_float(1),
                      list,  value_hash(&hash), datatype_to_value(&run, type)};
    for (size_t i = 0; i < COUNT_OF(values); i++) {
        datatype_assert(&run, alias, values[i], "value");
        if (datatype_infer(&run, values[i], &inferred) == 0)
            datatype_is_assignable(&run, alias, inferred);
    }
    return 0;
}
