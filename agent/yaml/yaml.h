/* Reads YAML into a tree that keeps each node's place and source text beside its value. */
#pragma once

#include "lang/value.h"

#define YAML_SIZE_MAX (16 * MIB)
/* Of nested lists and maps, counting those that aliases bring in. */
#define YAML_DEPTH_MAX 100
/* With every alias written out, a document may hold this many nodes, and this many bytes of text. */
#define YAML_EXPANDED_NODES_MAX 1000000
#define YAML_EXPANDED_SIZE_MAX (64 * MIB)

/* The top-level keys under which classes and types are defined. They are not data: their attributes type
 * their scalars, and a map's own keys win over those of `<<` wherever that stands. */
#define YAML_CLASSES_KEY "class_definitions"
#define YAML_TYPES_KEY "type_definitions"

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
    uint8_t depth;     /* These three measure it with its aliases written out. */
    uint32_t nodes, bytes;
    SourcePos pos;
    const YamlNode *repeated_key; /* Of a map: a key that it has twice; or NULL. */
    const YamlNode *odd_key;      /* The first key in it or below that is a list, a map or null. */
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
    bool hides_data; /* Something that was written goes unused, so every run says it, and not only a check. */
} YamlDoubt;

typedef VEC(YamlDoubt) YamlDoubtList;

/* The first document of source->text. An empty one is a scalar whose value is undef.
 * `doubts` may be NULL. It gets repeated keys, what other YAML readers take differently, and a second
 * document, which is not read. */
int yaml_read(Run *run, const Source *source, YamlDoubtList *doubts, const YamlNode **ret_root);
/* The same tree from JSON. */
int yaml_read_json(Run *run, const Source *source, const YamlNode **ret_root);

typedef struct YamlFile {
    const char *path;
    bool secret;           /* Errors show none of its text. */
    YamlDoubtList *doubts; /* May be NULL. JSON gives none. */
    bool ends_as_saved;    /* As in Puppet, a block at its very end gains no newline. That gets a warning. */
} YamlFile;

/* The same two from a file, if it is trusted. 1, 0 if there is no such file, or -1. */
int yaml_read_file(Run *run, const YamlFile *file, const YamlNode **ret_root);
int yaml_read_json_file(Run *run, const YamlFile *file, const YamlNode **ret_root);

/* Whether a top-level pair defines classes or types. A site may have data under YAML_TYPES_KEY, so that
 * counts only if something in it has steps. */
bool yaml_holds_definitions(const YamlPair *top);
/* The pair with one of those two keys, if it does; or NULL. */
const YamlPair *yaml_find_definitions(const YamlNode *root, const char *key);

/* NULL if the node is not a map or lacks the key. */
const YamlPair *yaml_find(const YamlNode *map, Value key);
const YamlNode *yaml_get(const YamlNode *map, const char *key);
/* NULL also for a key with no value. */
const YamlNode *yaml_get_set(const YamlNode *map, const char *key);
/* `null`, `~` or nothing. */
bool yaml_is_null(const YamlNode *node);
/* Fails, suggesting the nearest, unless the key is one of `known`, which ends with NULL. */
int yaml_check_key(Run *run, const YamlNode *key, const char *const *known, const char *owner);
/* Fails with "SUBJECT must be a list, not text" unless the node is of that kind, and is not null. */
int yaml_expect(Run *run, const YamlNode *node, YamlKind kind, const char *subject);
