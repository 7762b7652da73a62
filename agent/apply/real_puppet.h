/* Tells Puppet from the agent's own `puppet` command. Whatever hands work to Puppet asks here first. */
#pragma once

#include "base/run.h"

/* The program that the word `puppet` starts, by this process's PATH. Fails if there is none, or if it is the
 * agent's. */
int real_puppet_find(Run *run, const char **ret_path);
