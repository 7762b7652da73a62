/* The entries of a POSIX ACL, in the form that the kernel gives as an extended attribute. libacl reads that
 * too, but every run would pay for loading it, and few runs meet an ACL. */
#pragma once

#include "base/buf.h"

#include <linux/posix_acl.h>
#include <sys/types.h>

/* The names of the attributes. */
#define ACCESS_ACL "system.posix_acl_access"
#define DEFAULT_ACL "system.posix_acl_default"

typedef struct AclEntry {
    unsigned tag;         /* ACL_USER_OBJ, ACL_USER, ACL_GROUP_OBJ, ACL_GROUP, ACL_MASK or ACL_OTHER. */
    unsigned permissions; /* Of ACL_READ, ACL_WRITE and ACL_EXECUTE. */
    id_t id;              /* For ACL_USER and ACL_GROUP. */
} AclEntry;

/* The slice of an attribute's value that follows its header. Any bytes will do: nothing here fails. */
Str acl_entries(Str acl);
/* Takes one entry off *rest. False when no whole one is left. */
bool acl_next_entry(Str *rest, AclEntry *ret_entry);
/* Adds an entry in the form in which it was read. */
void acl_append_entry(Buf *out, AclEntry entry);
