/* File modes as manifests write them: octal digits ("0640"), or chmod's clauses ("u=rw,go-w"). */
#pragma once

#include "base/run.h"

#include <sys/types.h>

#define MODE_BITS ((mode_t)07777)

/* Fails, with no place, saying what is wrong with the text. */
int mode_check(Run *run, Str text);
bool mode_is_octal(Str text);
/* The bits that checked text asks of a file that now has `current`. As in Puppet, an octal mode gives a
 * directory a search bit for each read bit. */
mode_t mode_apply(Str text, mode_t current, bool is_directory);
/* "0644". */
const char *mode_text(Run *run, mode_t mode);
