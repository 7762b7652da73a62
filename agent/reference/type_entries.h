/* What the resource reference says of each built-in type beyond its schema. Only agent-reference holds it. */
#pragma once

#include <stddef.h>

typedef struct TypeEntry {
    const char *type;
    const char *task;    /* What a reader wants done, for the index. */
    const char *example; /* YAML steps that pass `agent check` by themselves. */
    const char *see;     /* Markdown links to the pages that explain the type. */
    /* Attributes to list at the page's end, between blanks. Those that the schema refuses, ignores or gives
     * one value go there by themselves. */
    const char *inert;
} TypeEntry;

/* In the order of the page: the everyday types first. */
extern const TypeEntry type_entries[];
extern const size_t n_type_entries;
extern const TypeEntry metaparameters_entry;
