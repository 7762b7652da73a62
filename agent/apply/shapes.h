/* A catalog, class by class. A class's shape is a digest of its steps, in no order, with their attributes and
 * what other classes contribute to them. So two catalogs can be asked whether they would do the same for a
 * class, whatever data and code they came from. */
#pragma once

#include "types/type.h"

/* Classes are named as they are owed, and all that is outside any is "main". */
typedef struct Shapes {
    Host *host;  /* Only to ask types about the catalog. */
    Map classes; /* From each name to its Class. */
} Shapes;

const char *shapes_class_name(Run *run, const Resource *resource);

/* Of the catalog as it is now: call it before resources are generated. It is cheap until a digest is asked
 * for. */
Shapes shapes_of(Run *run, Catalog *catalog);
bool shapes_has(const Shapes *shapes, Str name);
/* In hexadecimal; NULL if the class is not in the catalog. */
const char *shapes_digest(Run *run, const Shapes *shapes, Str name);
/* The class, and all that it or a defined resource in it brings in, however indirectly. */
StrList *shapes_closure(Run *run, const Shapes *shapes, Str name);
/* Adds what the step, and all that contributes to it, is declared to be. */
void shapes_add_step(Run *run, const Shapes *shapes, const Resource *step, Digest *sum);
