/* Reads YAML into a tree that keeps each node's place and source text beside its value. */
#pragma once

#include "lang/value.h"

#define YAML_SIZE_MAX (16 * MIB)
/* Of nested lists and maps, counting those that aliases bring in. */
#define YAML_DEPTH_MAX 100
/* With every alias written out, a document may hold this many nodes, and this many bytes of text. */
#define YAML_EXPANDED_NODES_MAX 2000000
#define YAML_EXPANDED_SIZE_MAX (64 * MIB)

typedef enum YamlKind { YAML_KIND_SCALAR, YAML_KIND_LIST, YAML_KIND_MAP } YamlKind;

typedef struct YamlNode YamlNode;

typedef struct YamlPair {
    const YamlNode *key, *value;
} YamlPair;

/* An alias is the node that it names, so a node may have several parents. */
struct YamlNode {
    YamlKind kind;
    bool plain;        /* A scalar with no quotes, `|`, `>` or tag: its type was guessed from its text. */
    bool interpolates; /* `%{` occurs in it or below it. */
    SourcePos pos;
    Value value; /* As Puppet reads it. What Puppet cannot hold (a symbol, a date) is the text. */
    union {
        Str text;                    /* Of a scalar, with quotes and escapes resolved. */
        VEC(const YamlNode *) items; /* Of a list. */
        VEC(YamlPair) pairs; /* Of a map, in step with value.hash: `<<` merged, last repeat winning. */
    };
};

/* Something that reads, but perhaps not as its author meant. */
typedef struct YamlDoubt {
    SourcePos pos;
    const char *text;
} YamlDoubt;

typedef VEC(YamlDoubt) YamlDoubtList;

/* The first document of source->text. An empty one is a scalar whose value is undef.
 * `doubts` may be NULL. It gets the repeated keys, and a second document, which is not read. */
int yaml_read(Run *run, const Source *source, YamlDoubtList *doubts, const YamlNode **ret_root);
/* The same tree from JSON. */
int yaml_read_json(Run *run, const Source *source, const YamlNode **ret_root);

/* NULL if the node is not a map or lacks the key. */
const YamlPair *yaml_find(const YamlNode *map, Value key);
const YamlNode *yaml_get(const YamlNode *map, const char *key);
/* `null`, `~` or nothing. */
bool yaml_is_null(const YamlNode *node);
/* "a list", "a map", "text", "nothing": for messages. */
const char *yaml_kind_name(const YamlNode *node);
/* Fails, suggesting the nearest, unless the key is one of `known`, which ends with NULL. */
int yaml_check_key(Run *run, const YamlNode *key, const char *const *known, const char *owner);
