/* The authorized_keys file of an `ssh_authorized_key`, which its user may have tampered with. */
#pragma once

#include "sys/accounts.h"
#include "types/text_edit.h"

#define KEY_FILE_IN_HOME ".ssh/authorized_keys"
#define KEY_FILE_SIZE_MAX (4 * MIB)

typedef struct KeyFile {
    TextEdit *edit;         /* NULL if the path is not known, for want of the user. */
    const User *user;       /* NULL if there is none. */
    FileMeta meta;          /* As it is. */
    const char *new_folder; /* To be made first; or NULL. */
    FileMeta new_meta;
} KeyFile;

/* Gives NULL if the resource has no `target`, and its user does not exist. */
int key_file_path(Run *run, const Resource *resource, const char **ret_path);
/* Its state, with links followed. It fails on what cannot be a file of keys. */
int key_file_inspect(Run *run, Host *host, const char *path, FileState *ret_state);

/* Plans the edit with `editor`; or, if that is NULL, only reads the whole file. */
int key_file_read(Run *run, Step *step, const TextEditor *editor, KeyFile *ret_file);
/* Call it in `plan` if the text is to change. It fails if the file may not be written for this user. */
int key_file_plan_write(Run *run, Step *step, KeyFile *file);
int key_file_write(Run *run, Step *step, const KeyFile *file);
