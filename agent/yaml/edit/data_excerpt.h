/* The lines of a YAML or JSON file that decide how one key is read and edited. */
#pragma once

#include "sys/draft/excerpt.h"
#include "yaml/edit/key.h"

/* An excerpt of a busy draft, in which data_get, and data_edit with `value`, do for this key what they do in
 * the whole text; or NULL. It is to be edited in no other way. */
const Excerpt *data_excerpt(Run *run, Draft *draft, const DataKey *key, const Value *value);
