/* What the readers of one step share. Private to this folder. */
#pragma once

#include "catalog/yaml/reader.h"

/* One step on its way to a statement. */
typedef struct StepReader {
    Scope *scope;
    const ClassText *class;
    const YamlNode *yaml;
    const YamlPair *declaration; /* The type, with the title and attributes. */
    const TypeSchema *schema;    /* NULL for a defined type or a class. */
    const Definition *definition;
    const ResourceBody *body;
    bool has_faults;
} StepReader;

/* Under `agent check`, records a fault and lets the reading go on. */
int yaml_step_recover(Run *run, StepReader *reader, int result);
/* Whether the key stands beside a step's type, as `when` does. */
bool yaml_step_is_modifier(Str key);

/* The declaration that reader->declaration holds. It fills in the reader's schema, definition and body. */
int yaml_step_read_resource(Run *run, StepReader *reader, const Node **ret_node);
int yaml_step_read_condition(Run *run, const YamlNode *when, const Node **ret_test);
