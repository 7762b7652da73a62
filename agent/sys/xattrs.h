/* A file's extended attributes, among them its ACLs and security label, packed into one string. */
#pragma once

#include "base/run.h"

#include <sys/types.h>

/* Empty where the file system has none. Errors do not name the file: wrap them. */
int xattrs_read(Run *run, int fd, Str *ret_packed);
/* The value of the one that holds a program's capabilities; empty if there is none. */
Str xattrs_capabilities(Str packed);
int xattrs_set_capabilities(Run *run, int fd, Str value);
/* Gives a new file these in place of any ACL that it inherited. Its ACL gets the permissions of `mode`. */
int xattrs_write(Run *run, int fd, Str packed, mode_t mode);
/* The most that a directory's default ACL lets a new entry's mode be; 0777 if it has none. */
mode_t xattrs_default_acl_mode(int fd);
