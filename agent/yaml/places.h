/* Where the characters of a scalar stand in its file, past quotes, escapes, indentation and folded lines. */
#pragma once

#include "yaml/yaml.h"

/* One place for each byte of its text, and one for the end. Where the file's text is not kept, all of them
 * are the scalar's own. */
const SourcePos *yaml_scalar_places(Run *run, const YamlNode *scalar);
