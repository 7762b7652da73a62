/* Block devices. The number 0 stands for none. */
#pragma once

#include "types/mount/mountinfo.h"
#include "types/type.h"

/* The one that a path leads to. */
dev_t block_device_at(Run *run, Str path);
/* The one that a mount is on. */
dev_t block_device_of(Run *run, const LiveMount *live);
/* A path for its device, also where its source, such as "/dev/root", names none. It may not exist. */
Str block_node_of(Run *run, const LiveMount *live);
/* A file of its folder in /sys, such as "ro"; or empty. */
Str block_attribute(Run *run, dev_t device, const char *name);

/* "UUID=...", "LABEL=..." and the like, without quotes; or empty for any other device of fstab. */
Str block_tag_of(Run *run, Str device);
/* The one that udev has for such a tag. */
dev_t block_device_of_tag(Run *run, Str tag);
/* Reads a tag's value from the device at `path` itself. It is empty if there is none, or no way to read it.
 */
int block_read_tag(Run *run, const Step *step, Str path, Str name, Str *ret_value);
