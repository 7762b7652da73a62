/* Providers that modules write in Ruby for the built-in types. */
#pragma once

#include "types/type.h"

/* If the resource names such a provider or has an attribute that one adds, or if one is the default on this
 * host, gives the resource a type that runs in Ruby. Ruby starts only if a module has a provider that may be
 * the one. */
int module_provider_choose(Run *run, Host *host, Resource *resource);

/* The type that knows the attributes which such providers add to a built-in type: 1, 0 if no module has a
 * provider for it, or -1. */
int module_provider_type(Run *run, Site *site, const ResourceType *built_in, const ResourceType **ret_type);
