/* Turns classes and manifests into a catalog. It changes nothing, but a module's Ruby and generate() run. */
#pragma once

#include "catalog/catalog.h"
#include "catalog/site.h"

/* What messages call the text of -e. */
#define COMPILE_CODE_PATH "-e"

typedef VEC(const Error *) ErrorList;

typedef struct CompileInput {
    const char *manifest;  /* A .pp file or a folder of them; or NULL. */
    const char *code;      /* The text of -e; or NULL. */
    StrList classes;       /* Included after those. */
    bool keeps_deferred;   /* Deferred values stay in the catalog, and their functions are not called. */
    bool is_interruptible; /* A signal that asks the run to stop (sys/interrupt.h) fails the compile. */
    /* Finds a resource type by its lower-case name: 1, 0 or -1. */
    int (*find_type)(Run *run, Site *site, Str name, const TypeSchema **ret_schema);
    /* Whether a module gives a built-in type an attribute that the schema lacks: 1, 0 or -1. May be NULL. */
    int (*module_has_attribute)(Run *run, Site *site, const TypeSchema *schema, Str name);
    /* For suggestions: the names of the built-in types. */
    StrList type_names;
    /* If set, a failed statement of a class is recorded here and the compile goes on, for `agent check`. */
    ErrorList *errors;
    /* With `errors`: a YAML type to check by itself. Or empty. */
    Str tried_type;
} CompileInput;

int compile_catalog(Run *run, Site *site, const CompileInput *input, Catalog **ret_catalog);
