#include "types/mount/block.h"

#include "base/io.h"
#include "base/path.h"
#include "types/command.h"
#include "types/mount/options.h"

#include <sys/stat.h>
#include <sys/sysmacros.h>

#define ATTRIBUTE_SIZE_MAX (64 * KIB)

dev_t block_device_at(Run *run, Str path)
{
    struct stat status;
    return path_is_absolute(path) && stat(str_c(run, path), &status) == 0 && S_ISBLK(status.st_mode)
               ? status.st_rdev
               : 0;
}

/* A btrfs may span devices, and has a number of its own. */
dev_t block_device_of(Run *run, const LiveMount *live)
{
    if (major(live->device) != 0)
        return live->device;
    return str_is(live->type, "btrfs") ? block_device_at(run, live->source) : 0;
}

Str block_node_of(Run *run, const LiveMount *live)
{
    return block_device_at(run, live->source)
               ? live->source
               : str_format(run, "/dev/block/%u:%u", major(live->device), minor(live->device));
}

Str block_attribute(Run *run, dev_t device, const char *name)
{
    Str text = STR("");
    const char *path = text_format(run, "/sys/dev/block/%u:%u/%s", major(device), minor(device), name);
    if (io_read_file_if_exists(run, path, ATTRIBUTE_SIZE_MAX, &text) < 0)
        error_take(run);
    return str_ends_with(text, STR("\n")) ? str_slice(text, 0, text.len - 1) : text;
}

Str block_tag_of(Run *run, Str device)
{
    Str name, value;
    if (!str_cut(device, STR("="), &name, &value) || !word_is_among(name, "UUID,LABEL,PARTUUID,PARTLABEL,ID"))
        return STR("");
    if (value.len > 1 && strchr("\"'", value.ptr[0]) && value.ptr[value.len - 1] == value.ptr[0])
        value = str_slice(value, 1, value.len - 1);
    return str_format(run, "%.*s=%.*s", STR_ARG(name), STR_ARG(value));
}

dev_t block_device_of_tag(Run *run, Str tag)
{
    Str name, value;
    str_cut(tag, STR("="), &name, &value);
    name = str_lower(run, name);
    return block_device_at(run, str_format(run, "/dev/disk/by-%.*s/%.*s", STR_ARG(name), STR_ARG(value)));
}

int block_read_tag(Run *run, const Step *step, Str path, Str name, Str *ret_value)
{
    CommandResult result = {0};
    if (block_device_at(run, path) && tool_is_installed(run, "blkid"))
        TRY(step_ask_tool(run, step,
                          ARGV(run, "blkid", "--cache-file", "/dev/null", "--output", "value", "--match-tag",
                               str_c(run, name), str_c(run, path)),
                          &result));
    *ret_value = str_trim(result.data);
    return 0;
}
