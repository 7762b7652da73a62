/* Puppet::LookupContext: what a backend function is given beside its options. The value holds its attributes,
 * and the number under which the Hiera knows its file. */
#pragma once

#include "hiera/hiera.h"
#include "lang/function.h"

Value context_of(Run *run, Hiera *hiera, DataFile *file);

/* A method, as a call whose first argument is the context: 1, 0 if there is no such method, or -1. */
int context_call_method(Run *run, Hiera *hiera, Str name, const Call *call, Value *ret_value);
/* A built-in backend that a module's one calls: `yaml_data(options, context)` and its kin. */
int context_call_backend(Run *run, Hiera *hiera, Str name, const Call *call, Value *ret_value);
