/* The built-in object types, Deferred and Error. Such a value is a hash of the attributes that are set. */
#pragma once

#include "lang/function.h"

extern const Function object_constructors[];

/* The arguments are the attributes in their order: msg, kind, details and issue_code for an Error. */
Value object_new(Run *run, ValueKind kind, const Array *arguments);
/* `$object.name`, also of a URI. False if the value has no such attribute. */
bool object_attribute(Value value, Str name, Value *ret_value);
