/* Puppet's data types. They live in the run's arena or in static memory, and never change once shared.
 * Errors made here have no place: give them one with error_place. */
#pragma once

#include "base/buf.h"
#include "lang/ast.h"

/* How deep types may nest, other than through aliases. */
#define TYPE_DEPTH_MAX 1000

/* Finds the types that are not built in: aliases and resource types. */
typedef struct TypeResolver {
    /* `name` is as written, with no leading `::`; its case does not matter. 1, 0 or -1. */
    int (*find)(Run *run, void *context, Str name, const DataType **ret_type);
    void *context;
} TypeResolver;

/* Making types. */

/* `String`, `Optional`, `Data`, `Resource`, `Class`: with no arguments, in any case. NULL if not built in. */
const DataType *datatype_builtin(Str name);
/* `base[arguments]`, with splats already spread. A resource or class type takes one title here. */
int datatype_with_arguments(Run *run, const DataType *base, const Array *arguments,
                            const DataType **ret_type);
/* `File` from "file", `Ntp::Server` from "ntp::server". The empty name gives `Resource`, and "class" `Class`.
 */
const DataType *datatype_resource(Run *run, Str name);
/* Aliases take two steps, so that they may refer to themselves: the resolver must already answer with the new
 * alias while datatype_alias_define runs. */
DataType *datatype_alias_new(Run *run, Str name);
int datatype_alias_define(Run *run, DataType *alias, const Node *expression, const TypeResolver *resolver);
/* A type expression made of names and literals only. `resolver` may be NULL. As in Puppet, a name that nobody
 * knows gives a type that has no instances, and that a mismatch reports as unresolved. */
int datatype_evaluate(Run *run, const Node *expression, const TypeResolver *resolver,
                      const DataType **ret_type);
/* The same from text, such as "Optional[Stdlib::Port]". */
int datatype_parse(Run *run, Str text, const TypeResolver *resolver, const DataType **ret_type);
/* The most exact type of a value, as `type($value)` gives it. */
int datatype_infer(Run *run, Value value, const DataType **ret_type);

/* Types as values. A resource or class type with a title is always a VALUE_REFERENCE, never a VALUE_TYPE. */

Value datatype_to_value(Run *run, const DataType *type);
/* NULL unless the value is a VALUE_TYPE or a VALUE_REFERENCE. */
const DataType *datatype_from_value(Run *run, Value value);
/* True for `File` and other resource types, which gives "File"; for `Class`, which gives "Class"; and for
 * `Resource`, which gives "". It sees through aliases. */
bool datatype_is_resource(const DataType *type, Str *ret_name);

/* Questions. Those that return int give 1, 0 or -1. */

int datatype_is_instance(Run *run, const DataType *type, Value value);
/* The same for a parameter that is given by name: a class's, a defined type's or a template's. There Puppet
 * lets `Optional` and `Variant` without arguments take any value. */
int datatype_fits_named_parameter(Run *run, const DataType *type, Value value);
/* Is every instance of `from` an instance of `to`? */
int datatype_is_assignable(Run *run, const DataType *to, const DataType *from);
/* Written alike, as hash keys must be. compare_equal has the `==` of the language. */
bool datatype_equal(const DataType *a, const DataType *b);

/* Text. */

/* "Array[String, 1]". An alias gives its name. */
Str datatype_text(Run *run, const DataType *type);
/* As interpolation prints it: an alias gives "Name = Definition". */
void datatype_append(Buf *out, const DataType *type);
/* 0 if the value is an instance. Otherwise it fails with the subject, a space and the reason, as in
 * "parameter 'port' expects an Integer value, got String". The subject is formatted only on failure. */
PRINTF(4, 5) int datatype_assert(Run *run, const DataType *type, Value value, const char *subject, ...);
