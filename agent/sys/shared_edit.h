/* One staged file that the edits of many steps share, so that it is written and flushed once.
 *
 * The first edit is staged as any other, and is then offered. Later ones are made in its draft. Each belongs
 * to its own part of the batch, has its own record in the journal, and lands or is lost by itself. */
#pragma once

#include "sys/draft/draft.h"
#include "sys/writer.h"

/* What one step does to the file. */
typedef struct Revision {
    /* Does it again, in a draft that lacks an earlier edit or has what another program wrote. 1 if that
     * changed the draft, and 0 if not. It is called during a commit, and must not use the writer. */
    int (*make)(Run *run, void *context, Draft *draft, bool exists);
    void *context;
    /* The step found the draft right. `make` then changes nothing, and the step is lost if it gives 1. */
    bool only_looks;
} Revision;

typedef struct SharedEdit {
    Draft *draft;
    FileState state; /* As it will be. */
    bool is_redone;  /* Its basis has a `redo`. */
} SharedEdit;

/* Offers the file that writer_put_file has just staged with this basis. `draft` has its content, and is not
 * to be changed but by those who join. `given_path` is one that led to `path`. */
void shared_edit_offer(Run *run, Writer *writer, const char *given_path, const char *path, const Basis *basis,
                       Draft *draft, Revision revision);
/* The edit of that file which the selected part may join; or NULL. It never commits. `writer` may be NULL. */
const SharedEdit *shared_edit_find(Writer *writer, const char *path);
/* For what shared_edit_find has just given. The caller then changes the draft, unless it only looks. */
void shared_edit_join(Run *run, Writer *writer, const SharedEdit *edit, Revision revision);
