/* Disks, partitions and mounted file systems. */
#include "base/dialect.h"
#include "facts/core.h"

#include "base/buf.h"
#include "base/io.h"
#include "sys/spawn.h"
#include "yaml/yaml.h"

#include <mntent.h>
#include <stdio.h>
#include <string.h>
#include <sys/statvfs.h>

#define BLOCK_FOLDER "/sys/block"
#define SECTOR_SIZE 512
#define TOOL_TIMEOUT_MS 5000

/* What a tool prints, whatever its status; empty if it cannot be run. */
static Str output_of(Run *run, TextList argv)
{
    Command command = {.argv = argv, .capture = CAPTURE_STDOUT, .timeout_ms = TOOL_TIMEOUT_MS};
    CommandResult result;
    if (spawn_run(run, &command, &result) >= 0)
        return result.data;
    error_take(run);
    return STR("");
}

static void add_serial_numbers(Run *run, const Hash *disks)
{
    static const char *const columns[] = {"serial", "wwn"};
    Str text = output_of(run, ARGV(run, "lsblk", "--nodeps", "--json", "--output", "name,serial,wwn"));
    const YamlNode *root, *devices;
    if (yaml_read_json(run, &(Source){.path = "lsblk", .text = text}, &root) < 0) {
        error_take(run);
        return;
    }
    if (!(devices = yaml_get(root, "blockdevices")) || devices->kind != YAML_KIND_LIST)
        return;
    FOR_EACH (device, &devices->items) {
        const YamlNode *name = yaml_get(*device, "name");
        const Value *disk = name ? hash_get(disks, name->value) : NULL;
        for (size_t i = 0; disk && i < COUNT_OF(columns); i++) {
            const YamlNode *field = yaml_get(*device, columns[i]);
            if (field && field->value.kind == VALUE_STRING)
                fact_set(run, (Hash *)disk->hash, columns[i], NULL, fact_text(str_trim(field->value.string)));
        }
    }
}

static Value describe_disk(const Gathering *gathering, const char *name)
{
    Run *run = gathering->run;
    Hash *disk = NEW(run, Hash);
    int64_t size = fact_number(fact_read(run, BLOCK_FOLDER "/%s/size", name)) * SECTOR_SIZE;
    Value model = fact_text(fact_read(run, BLOCK_FOLDER "/%s/device/model", name));
    Value vendor = fact_text(fact_read(run, BLOCK_FOLDER "/%s/device/vendor", name));
    bool is_solid = str_is(fact_read(run, BLOCK_FOLDER "/%s/queue/rotational", name), "0");
    fact_set(run, disk, "model", NULL, model);
    fact_set_size(run, disk, "size", NULL, size);
    if (dialect_has(run, DIALECT_FACTS_OF_FACTER_4))
        fact_set(run, disk, "type", NULL, value_text(is_solid ? "ssd" : "hdd"));
    fact_set(run, disk, "vendor", NULL, vendor);
    fact_set(run, gathering->facts, NULL, text_format(run, "blockdevice_%s_model", name), model);
    fact_set(run, gathering->facts, NULL, text_format(run, "blockdevice_%s_size", name), value_integer(size));
    fact_set(run, gathering->facts, NULL, text_format(run, "blockdevice_%s_vendor", name), vendor);
    return value_hash(disk);
}

void facts_resolve_disks(const Gathering *gathering)
{
    Run *run = gathering->run;
    StrList entries = fact_list(run, BLOCK_FOLDER), names = {0};
    Hash *disks = NEW(run, Hash);
    FOR_EACH (name, &entries) {
        if (!io_exists(text_format(run, BLOCK_FOLDER "/%s/device", name->ptr)))
            continue;
        hash_set(run, disks, value_string(*name), describe_disk(gathering, name->ptr));
        vec_push(run, &names, *name);
    }
    if (disks->count > 0 && dialect_has(run, DIALECT_FACTS_OF_FACTER_4))
        add_serial_numbers(run, disks);
    fact_set(run, gathering->facts, "disks", NULL, disks->count > 0 ? value_hash(disks) : UNDEF);
    fact_set(run, gathering->facts, "blockdevices", NULL, fact_text(str_join(run, &names, STR(","))));
}

/* Where the device was mounted first. */
static Value mount_point_of(Run *run, const char *device)
{
    FILE *table = setmntent("/proc/self/mounts", "re");
    if (!table)
        return UNDEF;
    const struct mntent *entry;
    while ((entry = getmntent(table)) && strcmp(entry->mnt_fsname, device) != 0)
        continue;
    Value point = entry ? value_string(str_copy(run, str_from(entry->mnt_dir))) : UNDEF;
    endmntent(table);
    return point;
}

/* `folder` is the device's in sysfs. */
static void add_partition(Run *run, Hash *partitions, const char *folder, const char *path)
{
    Hash *partition = NEW(run, Hash);
    fact_set_size(run, partition, "size", NULL, fact_number(fact_read(run, "%s/size", folder)) * SECTOR_SIZE);
    fact_set(run, partition, "backing_file", NULL, fact_text(fact_read(run, "%s/loop/backing_file", folder)));
    fact_set(run, partition, "mount", NULL, mount_point_of(run, path));
    hash_set_text(run, partitions, path, value_hash(partition));
}

/* blkid writes a backslash before each character that a shell would take as special. */
static Str blkid_field(Run *run, Str block, const char *key)
{
    Str text = fact_field(block, key, '=');
    Buf plain = {.run = run};
    for (size_t i = 0; i < text.len; i++) {
        i += text.ptr[i] == '\\' && i + 1 < text.len;
        buf_add_char(&plain, text.ptr[i]);
    }
    return buf_str(&plain);
}

/* lsblk knows these only where udev runs. */
static void add_identifiers(Run *run, const Hash *partitions)
{
    static const struct {
        const char *key, *name;
    } fields[] = {{"TYPE", "filesystem"},
                  {"UUID", "uuid"},
                  {"LABEL", "label"},
                  {"PARTUUID", "partuuid"},
                  {"PARTLABEL", "partlabel"}};
    TextList argv = ARGV(run, "/sbin/blkid", "--cache-file", "/dev/null", "--output", "export");
    FOR_EACH (partition, partitions)
        vec_push(run, &argv, partition->key.string.ptr);
    StrList blocks = str_split(run, output_of(run, argv), STR("\n\n"));
    FOR_EACH (block, &blocks) {
        const Value *partition = hash_get(partitions, value_string(blkid_field(run, *block, "DEVNAME")));
        for (size_t i = 0; partition && i < COUNT_OF(fields); i++)
            fact_set(run, (Hash *)partition->hash, fields[i].name, NULL,
                     fact_text(blkid_field(run, *block, fields[i].key)));
    }
}

/* As in Facter, a mapped device and a loop device that is in use count as partitions. */
void facts_resolve_partitions(const Gathering *gathering)
{
    Run *run = gathering->run;
    Hash *partitions = NEW(run, Hash);
    StrList devices = fact_list(run, BLOCK_FOLDER);
    FOR_EACH (device, &devices) {
        const char *folder = text_format(run, BLOCK_FOLDER "/%s", device->ptr);
        Str mapped = fact_read(run, "%s/dm/name", folder);
        if (mapped.len > 0)
            add_partition(run, partitions, folder, text_format(run, "/dev/mapper/%.*s", STR_ARG(mapped)));
        else if (io_exists(text_format(run, "%s/loop", folder)))
            add_partition(run, partitions, folder, text_format(run, "/dev/%s", device->ptr));
        if (!io_exists(text_format(run, "%s/device", folder)))
            continue;
        StrList names = fact_list(run, folder);
        FOR_EACH (name, &names)
            if (str_starts_with(*name, *device))
                add_partition(run, partitions, text_format(run, "%s/%s", folder, name->ptr),
                              text_format(run, "/dev/%s", name->ptr));
    }
    if (partitions->count > 0)
        add_identifiers(run, partitions);
    fact_set(run, gathering->facts, "partitions", NULL,
             partitions->count > 0 ? value_hash(partitions) : UNDEF);
}

/* Asking these for their size would use the network, and hang while their server is away. */
static bool is_remote(Str type)
{
    static const char *const prefixes[] = {"nfs", "cifs", "smb", "ceph", "fuse", "9p", "afs", "lustre"};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (str_starts_with(type, str_from(prefixes[i])))
            return true;
    return false;
}

static void set_usage(Run *run, Hash *mount, const char *path)
{
    struct statvfs status;
    if (statvfs(path, &status) < 0)
        status = (struct statvfs){0};
    int64_t available = (int64_t)(status.f_bavail * status.f_frsize);
    int64_t used = (int64_t)((status.f_blocks - status.f_bfree) * status.f_frsize);
    Str capacity = available == 0 ? STR("100%")
                   : used == 0    ? STR("0%")
                               : str_format(run, "%.2f%%", 100 * (double)used / (double)(used + available));
    fact_set_size(run, mount, "available", NULL, available);
    fact_set(run, mount, "capacity", NULL, value_string(capacity));
    fact_set_size(run, mount, "size", NULL, (int64_t)(status.f_blocks * status.f_frsize));
    fact_set_size(run, mount, "used", NULL, used);
}

static Value describe_mount(Run *run, const struct mntent *entry)
{
    Hash *mount = NEW(run, Hash);
    Array *options = NEW(run, Array);
    StrList words = str_split(run, str_copy(run, str_from(entry->mnt_opts)), STR(","));
    FOR_EACH (word, &words)
        vec_push(run, options, value_string(*word));
    hash_set_text(run, mount, "device", value_string(str_copy(run, str_from(entry->mnt_fsname))));
    hash_set_text(run, mount, "filesystem", value_string(str_copy(run, str_from(entry->mnt_type))));
    hash_set_text(run, mount, "options", value_array(options));
    if (!is_remote(str_from(entry->mnt_type)))
        set_usage(run, mount, entry->mnt_dir);
    return value_hash(mount);
}

void facts_resolve_mounts(const Gathering *gathering)
{
    Run *run = gathering->run;
    FILE *table = setmntent("/proc/self/mounts", "re");
    if (!table)
        return;
    Hash *mounts = NEW(run, Hash);
    for (const struct mntent *entry; (entry = getmntent(table));) {
        Str path = str_from(entry->mnt_dir), type = str_from(entry->mnt_type);
        bool is_kernels = str_starts_with(path, STR("/proc")) || str_starts_with(path, STR("/sys"));
        if (!str_is(type, "autofs") && (!is_kernels || str_is(type, "tmpfs")))
            hash_set(run, mounts, value_string(str_copy(run, path)), describe_mount(run, entry));
    }
    endmntent(table);
    fact_set(run, gathering->facts, "mountpoints", NULL, value_hash(mounts));
}
