#include "sys/xattrs.h"

#include "base/buf.h"
#include "sys/acl.h"

#include <errno.h>
#include <linux/limits.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#define CAPABILITIES "security.capability"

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

/* Where in a mode the permissions of an entry with this tag stand. */
static unsigned mode_shift(unsigned tag)
{
    return tag == ACL_USER_OBJ ? 6 : tag == ACL_OTHER ? 0 : 3;
}

/* Setting an ACL sets the mode too. As it was, it could open the new content to those whom the new mode
 * shuts out, until the chmod. */
static Str acl_with_mode(Run *run, Str acl, mode_t mode)
{
    Buf out = {.run = run};
    Str rest = acl_entries(acl);
    buf_add(&out, str_slice(acl, 0, acl.len - rest.len));
    for (AclEntry entry; acl_next_entry(&rest, &entry);) {
        if (entry.tag == ACL_USER_OBJ || entry.tag == ACL_MASK || entry.tag == ACL_OTHER)
            entry.permissions = mode >> mode_shift(entry.tag) & 7;
        acl_append_entry(&out, entry);
    }
    /* A damaged list stays damaged, for the kernel to refuse. */
    buf_add(&out, rest);
    return buf_str(&out);
}

mode_t xattrs_default_acl_mode(int fd)
{
    char acl[XATTR_SIZE_MAX];
    ssize_t size = fgetxattr(fd, DEFAULT_ACL, acl, sizeof acl);
    Str rest = acl_entries((Str){.ptr = acl, .len = (size_t)MAX_OF(size, 0)});
    mode_t mode = ACCESSPERMS;
    for (AclEntry entry; acl_next_entry(&rest, &entry);) {
        unsigned shift = mode_shift(entry.tag);
        /* A mask comes after the group's entry, and takes its place in the mode. */
        if (entry.tag != ACL_USER && entry.tag != ACL_GROUP)
            mode = (mode & ~(7U << shift)) | (entry.permissions & 7U) << shift;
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
