/* Puts the steps of YAML classes in order. */
#pragma once

#include "catalog/catalog.h"

/* Makes each YAML class require what it includes, and each of its steps the one before. Where the explicit
 * relationships demand another order they win, and the chain follows that order: no cycle is ever added. */
void yaml_steps_chain(Run *run, Catalog *catalog);
