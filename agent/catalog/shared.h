/* A package or a directory that several YAML classes, or instances of YAML types, declare.
 *
 * Each declaration is a resource of its own while the catalog is compiled, so that it gets its class's tags
 * and metaparameters. References find the first. In the finished catalog the first stands for all: it has
 * their attributes, tags and containers, and `shares` keeps each as it was declared. */
#pragma once

#include "catalog/catalog.h"

/* As catalog_add while compiling, but it takes a further declaration of what may be shared. */
int shared_declare(Run *run, Catalog *catalog, Resource *resource);
/* As catalog_add for the finished catalog. A further declaration is joined to the first, and fails with both
 * places if they disagree. */
int shared_finish(Run *run, Catalog *catalog, Resource *resource);

/* The resource of the finished catalog that stands for this declaration, if it is shared; or NULL. */
Resource *shared_resource_of(const Resource *declared);
/* Its shares, or else only itself. The list lasts as long as *resource. */
ResourceList shared_declarations(Resource *const *resource);
/* Whether one of the steps of this class or instance is shared. */
bool shared_is_among_steps(const Resource *container);
