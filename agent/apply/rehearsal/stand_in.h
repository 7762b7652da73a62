/* Programs that take the place of those that need the real world. */
#pragma once

#include "base/map.h"
#include "base/run.h"

typedef struct StandIn {
    const char *name; /* A program's name, or its absolute path. */
    Str program;      /* The bytes of what takes its place. */
} StandIn;

typedef VEC(StandIn) StandInList;

/* Reads each "NAME=PATH". */
int stand_ins_read(Run *run, const StrList *arguments, StandInList *ret_stand_ins);
/* Whether one takes the place of the program with that name, in whatever folder. */
bool stand_ins_have(const StandInList *stand_ins, const char *program);
/* Only inside the view: copies them into place, and adds each path that this made or changed to `touched`. */
int stand_ins_install(Run *run, const StandInList *stand_ins, Map *touched);
