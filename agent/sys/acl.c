#include "sys/acl.h"

#include <endian.h>
#include <linux/posix_acl_xattr.h>
#include <string.h>

Str acl_entries(Str acl)
{
    return str_skip(acl, sizeof(struct posix_acl_xattr_header));
}

bool acl_next_entry(Str *rest, AclEntry *ret_entry)
{
    struct posix_acl_xattr_entry raw;
    if (rest->len < sizeof raw)
        return false;
    /* The bytes need not be aligned. */
    memcpy(&raw, rest->ptr, sizeof raw);
    *rest = str_skip(*rest, sizeof raw);
    *ret_entry =
        (AclEntry){.tag = le16toh(raw.e_tag), .permissions = le16toh(raw.e_perm), .id = le32toh(raw.e_id)};
    return true;
}

void acl_append_entry(Buf *out, AclEntry entry)
{
    struct posix_acl_xattr_entry raw = {
        .e_tag = htole16(entry.tag), .e_perm = htole16(entry.permissions), .e_id = htole32(entry.id)};
    buf_add(out, (Str){.ptr = (const char *)&raw, .len = sizeof raw});
}
