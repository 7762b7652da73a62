/* The result of compiling: resources in declaration order, and what contains each. */
#pragma once

#include "catalog/schema.h"

typedef struct Resource Resource;
typedef VEC(Resource *) ResourceList;
typedef VEC(struct Registration *) RegistrationList;

typedef struct Attribute {
    Str name;
    Value value; /* Never undef in a finished catalog. */
    SourcePos pos;
} Attribute;

typedef enum ResourceKind {
    RESOURCE_PLAIN,
    RESOURCE_DEFINED,
    RESOURCE_CLASS,
    RESOURCE_STAGE,
    RESOURCE_NODE
} ResourceKind;

/* A hieradata key that a class read, and where its value came from. */
typedef struct DataRead {
    Str key;
    SourcePos pos;
} DataRead;

struct Resource {
    Str type; /* As in a Reference. A class's title is capitalised too. */
    Str title;
    ResourceKind kind;
    const TypeSchema *schema; /* Of a plain resource; else NULL. */
    SourcePos pos;
    /* Arrows end up here too, as `before` and `notify`. Those, `require` and `subscribe` hold references,
     * strings such as "File[/a]", or arrays of them. */
    VEC(Attribute) attributes;
    HashIndex attribute_index;
    VEC(Attribute) postponed; /* See catalog/postponed.h. */
    bool waits;               /* For their values. */
    /* The tests of `when` that wait for a registered value, as an array; or undef. */
    Attribute condition;
    struct Registration *registration; /* Or NULL. See catalog/registration.h. */
    RegistrationList uses;             /* What its postponed attributes and its condition are made of. */
    StrList tags;
    ResourceList containers; /* What it was declared in, then any class that called `contain`. */
    /* Of a resource that several YAML classes share: each one's declaration, and the containers whose start
     * it does not wait for. See catalog/shared.h. */
    ResourceList shares, late_containers;
    /* The classes that its body declared, included or inherited, first or not; and resources elsewhere that
     * it counts on: those that it realized, found with defined(), or declared through a function. */
    ResourceList includes;
    VEC(DataRead) reads;     /* Of a class or defined resource. */
    bool was_virtual;        /* Realized, perhaps by a class other than its container. */
    bool from_yaml;          /* A step, a class or an instance of a type, written in YAML. */
    size_t implied_requires; /* So many at the end of `require` stand only for the order of its YAML class. */
    Str sandbox;             /* The profile that the step or its class names; or empty. */
    const TextList *folders; /* Of a step: where a relative source is looked for. Else NULL. */
    size_t index;            /* Its position in the catalog. */
    struct Declaration *declaration; /* The compiler's own state. */
};

typedef struct Catalog {
    ResourceList resources;
    StrList classes; /* In lower case, in the order of evaluation. */
    StrList tags;
    Map by_name; /* "Type[title]", also under each namevar and alias. */
    Map schemas; /* Of the plain resources in it, by type. */
    /* Under `agent check`: the YAML steps that declared nothing, with the attributes that need no data. */
    ResourceList left_out;
    struct Compiler *compiler; /* Set if any attribute is postponed. */
} Catalog;

typedef enum RelationKind {
    RELATION_BEFORE,
    RELATION_NOTIFY,
    RELATION_REQUIRE,
    RELATION_SUBSCRIBE
} RelationKind;

typedef struct RelationshipKind {
    const char *attribute;
    bool comes_first; /* The resource that has the attribute does. */
    bool refreshes;
} RelationshipKind;

/* By RelationKind. */
extern const RelationshipKind relationship_kinds[4];

/* Appends the resource. Fails, naming both places, if its title, namevar or alias is taken. */
int catalog_add(Run *run, Catalog *catalog, Resource *resource);
/* Every key of `by_name` under which the resource is to be found, its title's first. */
StrList catalog_keys(Run *run, const Resource *resource);
/* Nothing finds the resource from now on, and another may take its names. */
void catalog_free_names(Catalog *catalog, const Resource *resource);
/* By title, namevar or alias. `type` may be in any case. NULL if absent. */
Resource *catalog_find(Run *run, const Catalog *catalog, Str type, Str title);
/* What a reference, or a string such as "File[/a]", names. Fails if it is neither, or names nothing. */
int catalog_resolve(Run *run, const Catalog *catalog, Value reference, SourcePos pos,
                    Resource **ret_resource);

/* "ntp::server" as "Ntp::Server", without a leading "::". */
Str catalog_type_name(Run *run, Str name);
/* Splits a string such as "File[/a]". False if it has another form. */
bool catalog_split_reference(Str text, Str *ret_type, Str *ret_title);

/* NULL if not set. */
const Attribute *resource_attribute(const Resource *resource, const char *name);
/* Undef if not set. */
Value resource_get(const Resource *resource, const char *name);
void resource_set(Run *run, Resource *resource, Str name, Value value, SourcePos pos);
/* The attribute that `name` stands for: the namevar, where there is only one. */
Str resource_name_attribute(const Resource *resource);
/* Sets the attributes that the title stands for in its type, where they are not set. */
int resource_parse_title(Run *run, Resource *resource);
/* Adds the tag in lower case, and each part of one that holds "::". False if it is not a valid tag. */
bool tags_add(Run *run, StrList *tags, Str tag);

typedef struct TagFilter {
    StrList only, skipped; /* --tags and --skip_tags. */
} TagFilter;

bool tags_leave_out(Run *run, const TagFilter *filter, const Resource *resource);
/* "File[/etc/motd]". */
const char *resource_label(Run *run, const Resource *resource);
bool resource_list_has(const ResourceList *list, const Resource *resource);
/* The nearest class around it, or itself if it is one. NULL only for a stage. */
const Resource *resource_class(const Resource *resource);
