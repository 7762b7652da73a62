/* Types that pick values by their attributes: `URI[{scheme => 'https'}]` and `Error['kind']`. Each attribute
 * must match as an option of a `case` does. */
#include "lang/compare.h"
#include "lang/datatype/model.h"
#include "lang/object.h"

/* By the attribute's name. */
static const Hash *wanted_attributes(Run *run, const DataType *type)
{
    static const char *const of_error[] = {"kind", "issue_code"};

    if (type->kind == TYPE_URI && type->literals.count)
        return type->literals.items[0].hash;
    Hash *wanted = NEW(run, Hash);
    for (size_t i = 0; i < MIN_OF(type->literals.count, COUNT_OF(of_error)); i++)
        if (type->literals.items[i].kind != VALUE_DEFAULT)
            hash_set_text(run, wanted, of_error[i], type->literals.items[i]);
    return wanted;
}

int type_attributes_fit(Run *run, const DataType *type, Value value)
{
    const Hash *wanted = wanted_attributes(run, type);
    const Array *groups;
    int all = 1;

    for (size_t i = 0; all > 0 && i < wanted->count; i++) {
        Value held = UNDEF;
        object_attribute(value, wanted->items[i].key.string, &held);
        all = compare_option(run, held, wanted->items[i].value, &groups);
    }
    return all;
}

int type_attributes_include(Run *run, const DataType *to, const DataType *from)
{
    const Hash *wanted = wanted_attributes(run, to), *given = wanted_attributes(run, from);
    const Array *groups;
    int all = 1;

    for (size_t i = 0; all > 0 && i < wanted->count; i++) {
        Value wide = wanted->items[i].value;
        const Value *narrow = hash_get(given, wanted->items[i].key);
        all = narrow ? compare_option(run, *narrow, wide, &groups) : 0;
        if (all == 0 && narrow && narrow->kind == VALUE_TYPE && wide.kind == VALUE_TYPE)
            all = datatype_is_assignable(run, wide.type, narrow->type);
    }
    return all;
}
