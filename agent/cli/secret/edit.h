/* Changes an eyaml file in place. It is replaced in one step, or else stays as it was. */
#pragma once

#include "hiera/eyaml.h"

typedef struct EditOptions {
    bool decrypts; /* If not, only new values can be given, and no private key is needed. */
    bool explains; /* The editor's text starts with a few lines of help. */
} EditOptions;

/* Through the user's editor. The file need not exist. */
int secret_edit(Run *run, EyamlKeys *keys, const char *path, EditOptions options);
int secret_recrypt(Run *run, EyamlKeys *keys, const char *path);
