#include "sys/xattrs.h"

#include "base/buf.h"

#include <endian.h>
#include <errno.h>
#include <linux/limits.h>
#include <linux/posix_acl.h>
#include <linux/posix_acl_xattr.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#define ACCESS_ACL "system.posix_acl_access"
#define CAPABILITIES "security.capability"
#define DEFAULT_ACL "system.posix_acl_default"

/* Each attribute is packed as its name, a NUL, the size of its value as a uint32_t, and the value. */

/* These sign the old content, and would make the kernel reject the new. */
static bool is_bound_to_content(const char *name)
{
    return strcmp(name, "security.ima") == 0 || strcmp(name, "security.evm") == 0;
}

int xattrs_read(Run *run, int fd, Str *ret_packed)
{
    char names[XATTR_LIST_MAX], value[XATTR_SIZE_MAX];
    ssize_t total = flistxattr(fd, names, sizeof names);
    if (total < 0 && errno != ENOTSUP)
        return error_errno(run, errno, "cannot list extended attributes");

    Buf packed = {.run = run};
    for (ssize_t at = 0; at < total; at += (ssize_t)strlen(names + at) + 1) {
        const char *name = names + at;
        if (is_bound_to_content(name))
            continue;
        ssize_t size = fgetxattr(fd, name, value, sizeof value);
        if (size < 0)
            return error_errno(run, errno, "cannot read the extended attribute '%s'", name);
        uint32_t packed_size = (uint32_t)size;
        buf_add(&packed, (Str){name, strlen(name) + 1});
        buf_add(&packed, (Str){(const char *)&packed_size, sizeof packed_size});
        buf_add(&packed, (Str){value, packed_size});
    }
    *ret_packed = (Str){packed.data, packed.len};
    return 0;
}

static bool unpack_next(Str *rest, const char **ret_name, Str *ret_value)
{
    Str name;
    uint32_t size;
    if (!str_cut(*rest, (Str){"", 1}, &name, rest) || rest->len < sizeof size)
        return false;
    memcpy(&size, rest->ptr, sizeof size);
    *ret_name = name.ptr;
    *ret_value = str_slice(*rest, sizeof size, sizeof size + size);
    *rest = str_skip(*rest, sizeof size + size);
    return true;
}

/* Setting an ACL sets the mode too. As it was, it could open the new content to those whom the new mode
 * shuts out, until the chmod. */
static Str acl_with_mode(Run *run, Str acl, mode_t mode)
{
    struct posix_acl_xattr_entry entry;
    char *copy = memcpy(NEW_ARRAY(run, char, acl.len), acl.ptr, acl.len);
    for (size_t at = sizeof(struct posix_acl_xattr_header); at + sizeof entry <= acl.len;
         at += sizeof entry) {
        memcpy(&entry, copy + at, sizeof entry);
        unsigned tag = le16toh(entry.e_tag);
        if (tag == ACL_USER_OBJ || tag == ACL_MASK || tag == ACL_OTHER)
            entry.e_perm = htole16(mode >> (tag == ACL_USER_OBJ ? 6 : tag == ACL_MASK ? 3 : 0) & 7);
        memcpy(copy + at, &entry, sizeof entry);
    }
    return (Str){copy, acl.len};
}

mode_t xattrs_default_acl_mode(int fd)
{
    char acl[XATTR_SIZE_MAX];
    ssize_t size = fgetxattr(fd, DEFAULT_ACL, acl, sizeof acl);
    struct posix_acl_xattr_entry entry;
    mode_t mode = ACCESSPERMS;
    for (size_t at = sizeof(struct posix_acl_xattr_header); size > 0 && at + sizeof entry <= (size_t)size;
         at += sizeof entry) {
        memcpy(&entry, acl + at, sizeof entry);
        unsigned tag = le16toh(entry.e_tag), shift = tag == ACL_USER_OBJ ? 6 : tag == ACL_OTHER ? 0 : 3;
        /* A mask comes after the group's entry, and takes its place in the mode. */
        if (tag != ACL_USER && tag != ACL_GROUP)
            mode = (mode & ~(7U << shift)) | (le16toh(entry.e_perm) & 7U) << shift;
    }
    return mode;
}

static int set_attribute(Run *run, int fd, const char *name, Str value)
{
    if (fsetxattr(fd, name, value.ptr, value.len, 0) < 0)
        return error_errno(run, errno, "cannot carry over the extended attribute '%s'", name);
    return 0;
}

Str xattrs_capabilities(Str packed)
{
    const char *name;
    Str value;
    while (unpack_next(&packed, &name, &value))
        if (strcmp(name, CAPABILITIES) == 0)
            return value;
    return STR("");
}

int xattrs_set_capabilities(Run *run, int fd, Str value)
{
    return set_attribute(run, fd, CAPABILITIES, value);
}

static int remove_attribute(Run *run, int fd, const char *name)
{
    if (fremovexattr(fd, name) < 0 && errno != ENODATA && errno != ENOTSUP)
        return error_errno(run, errno, "cannot remove the inherited attribute '%s'", name);
    return 0;
}

int xattrs_write(Run *run, int fd, Str packed, mode_t mode)
{
    TRY(remove_attribute(run, fd, DEFAULT_ACL));
    const char *name;
    Str value, acl = {0};
    while (unpack_next(&packed, &name, &value)) {
        if (strcmp(name, ACCESS_ACL) == 0)
            acl = value;
        else
            TRY(set_attribute(run, fd, name, value));
    }
    /* Last, since it may take away the write permission that the others need. */
    if (acl.len > 0)
        return set_attribute(run, fd, ACCESS_ACL, acl_with_mode(run, acl, mode));
    return remove_attribute(run, fd, ACCESS_ACL);
}
