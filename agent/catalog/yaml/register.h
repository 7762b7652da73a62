/* A step's `register`, and a `when` that reads a registered value. Private to this folder. */
#pragma once

#include "catalog/yaml/step.h"

/* The step's declaration, which then also adds the name that it registers. */
const Node *yaml_register_node(Run *run, const StepReader *reader, const Node *declaration);
/* `if TEST { BLOCK }`. If the test is late, the block is evaluated and its steps are tested in their turns.
 */
const Node *yaml_when_node(Run *run, const StepReader *reader, const Node *test, const Node *block);
/* If the step has declared nothing, later steps may still ask whether it ran. */
int yaml_register_left_out(Run *run, const StepReader *reader);
/* If it has a fault, so that no use of its name is reported too. */
void yaml_register_lose(Run *run, const StepReader *reader);
/* For `agent check`, of an attribute of a step that is left out: warns of unknown names and fields. Where the
 * step runs, other steps may have registered more. */
int yaml_register_doubt_reads(Run *run, const StepReader *reader, const YamlNode *value);
