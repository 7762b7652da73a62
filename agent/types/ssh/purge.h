/* A user's `purge_ssh_keys`. */
#pragma once

#include "types/text_edit.h"

/* The `generate` of the user type. What is in the user's files cannot make it fail. */
int key_purge_generate(Run *run, Host *host, Resource *user);

/* Whether this `ssh_authorized_key` stands for all the keys of its file that no other one manages. */
bool key_purge_is_sweep(Run *run, Host *host, const Resource *resource);
/* The text of that file without those. */
Str key_purge_sweep(Run *run, const Step *step, const TextEdit *edit);
