/* Paths as text. Only the last three ask the system anything. */
#pragma once

#include "base/run.h"

/* An absolute `name` stands alone. */
const char *path_join(Run *run, const char *directory, const char *name);
/* Without "." parts, repeated or trailing slashes, and with ".." folded away. */
Str path_normalize(Run *run, Str path);
Str path_parent(Str path); /* "/" for "/" and "/a"; "." for "a". */
Str path_name(Str path);
bool path_is_absolute(Str path);
/* Whether a normalized path is `root` or below it. */
bool path_is_within(Str path, Str root);
/* With links resolved if the path exists, else normalized under the working directory. */
const char *path_absolute(Run *run, const char *path);
/* What the link holds. Empty if it is no link, or cannot be read. */
Str path_link_target(Run *run, const char *path);
/* A file shipped with the agent ("manifests", "ruby", "agent-listener"). All lie beside the executable. */
const char *path_beside_program(Run *run, const char *name);
