/* Builds a YamlNode tree from a reader's events, within the limits: `YamlBuilder builder = {.run = run};`. */
#pragma once

#include "yaml/yaml.h"

typedef struct YamlFrame {
    YamlNode *node;
    Array *array;
    Hash *hash;
    const YamlNode *key; /* Of a map, while its value is awaited. */
    bool key_merges;     /* That key is `<<`. */
    VEC(bool) own;       /* For each pair: it was written here, and not merged in. */
    size_t nodes, bytes; /* The totals before it began. */
} YamlFrame;

typedef struct YamlBuilder {
    Run *run;
    YamlDoubtList *doubts; /* Or NULL. */
    YamlFrame frames[YAML_DEPTH_MAX];
    size_t depth;
    size_t nodes, bytes;
    const YamlNode *root;
    bool has_types;         /* YAML_TYPES_KEY is known to hold definitions. */
    bool went_by_has_types; /* Something might have been read otherwise without it, or with it. */
} YamlBuilder;

/* A scalar, not yet in the tree. The text is not copied. */
YamlNode *yaml_builder_scalar(YamlBuilder *builder, SourcePos pos, Str text, Value value);
/* Adds a scalar, or a finished node that an alias at `pos` names. As a key, `<<` merges if `may_merge`. */
int yaml_builder_add(YamlBuilder *builder, const YamlNode *node, SourcePos pos, bool may_merge);
/* Starts a list or a map. Its `nodes` is 0 until it is closed. */
int yaml_builder_open(YamlBuilder *builder, YamlKind kind, SourcePos pos, const YamlNode **ret_node);
void yaml_builder_close(YamlBuilder *builder);

bool yaml_builder_awaits_key(const YamlBuilder *builder);
/* Whether what comes next is part of a class or a type. Ask only where the answer matters. */
bool yaml_builder_in_classes(YamlBuilder *builder);
PRINTF(3, 4) void yaml_builder_doubt(YamlBuilder *builder, SourcePos pos, const char *format, ...);

/* The place of a byte. It counts from the start, so it is for errors only. */
SourcePos yaml_offset_pos(const Source *source, size_t offset);
