/* Resource types that modules define in Ruby. Their providers run in the Ruby helper. */
#pragma once

#include "ruby/request.h"
#include "types/type.h"

/* Finds lib/puppet/type/NAME.rb on the module path: 1, 0 or -1. Ruby starts only if there is such a file.
 * The type lives as long as the run, and the same name gives the same pointer. */
int module_type_find(Run *run, Site *site, Str name, const ResourceType **ret_type);

/* The type that runs a module's provider for a built-in type: a module's type of that name, or else the
 * helper's own. Errors name `provider_file`. */
int module_type_in_place_of(Run *run, Site *site, const ResourceType *built_in, const char *provider_file,
                            const ResourceType **ret_type);

/* Makes a request that needs the providers of such a type, outside any step. It may not write. */
int module_type_ask(Run *run, Host *host, const ResourceType *type, RubyRequest request, Value *ret_answer);

/* Whether it is such a type. */
bool module_type_is(const ResourceType *type);

/* The type, built in or a module's, that a resource gets if `parent` generates it. */
int module_type_of_generated(Run *run, Host *host, const Resource *parent, Str name,
                             const ResourceType **ret_type);
