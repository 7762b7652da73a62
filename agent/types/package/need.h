/* What `ensure` and `mark` ask for, and what the host lacks of it. Nothing here changes the host. */
#pragma once

#include "types/package/provider.h"

typedef enum Mark { MARK_UNMANAGED, MARK_HOLD, MARK_NONE } Mark;

typedef struct Need {
    PackageTask task;   /* PACKAGE_KEEP if `ensure` is met. */
    const char *goal;   /* For messages: the `ensure` that is to be met, or the version that `latest` is. */
    bool is_nearly_met; /* A version that will do is on the host, and only has to be finished. */
} Need;

/* A package step's `plan`, which lasts through its reading back. The latest version is asked for again only
 * when the package has changed: asking is slow, and a later step that updates apt's lists or deletes the
 * `source` undoes nothing. */
typedef struct NeedMemory {
    const char *latest;
    Str asked_for; /* The package's name and version at that time. */
} NeedMemory;

/* What a value of `ensure` calls for where it is not met. */
PackageAction need_action(const char *ensure);
/* Whether it is a version, a pattern or a range. */
bool need_names_version(const char *ensure);
Mark need_mark(Run *run, const Resource *resource);
/* The version that `ensure` is compared with. */
const char *need_version_of(const Package *package);
/* Reads the host. The step's `plan` must be set. */
int need_find(Run *run, const Step *step, Need *ret_need);
/* Whether the step may change a held package. Otherwise the hold is somebody else's, and stands. */
bool need_may_lift_hold(Run *run, const Resource *resource);
/* Fails if such a hold is in the way. */
int need_check_hold(Run *run, const Need *need);
