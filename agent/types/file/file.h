/* What the parts of the `file` type share. */
#pragma once

#include "sys/checksum.h"
#include "sys/writer.h"
#include "types/type.h"

/* No attribute sets this, and a validator or a filter that hangs must not hold up the host for ever. */
#define FILE_COMMAND_TIMEOUT_MS ((int64_t)300 * 1000)

extern const ResourceType file_type;

typedef enum Ensure {
    ENSURE_UNSET, /* Only the owner and mode of what is there. */
    ENSURE_ABSENT,
    ENSURE_PRESENT,
    ENSURE_FILE,
    ENSURE_DIRECTORY,
    ENSURE_LINK,
} Ensure;

/* What is copied: a local file, or a download. */
typedef struct FileSource {
    const char *path; /* Of a download, its URL as messages may show it. */
    unsigned flags;   /* For the writer's reading calls. */
    FileState state;
    Checksum expected; /* What its content must have, if anything. */
    bool is_in_place;  /* The file at the resource's path is known to do, so this is never read. */
    const char *url;   /* NULL for a local file. */
    long status;       /* With which the server said that it has no such file. */
} FileSource;

/* What is at the resource's path before its source is read. */
typedef struct Copy {
    FileState state;
    int fd; /* -1 unless it is a regular file. */
} Copy;

typedef VEC(FileSource) FileSourceList;

/* What is wanted at one path: the resource's own, or one below it. */
typedef struct Wish {
    const char *path;
    Ensure ensure;
    bool has_content;
    Str content;
    bool is_filtered;         /* The content depends on the host, so other content is no drift. */
    const FileSource *source; /* Or NULL. */
    const char *target;
    bool purged;     /* It is absent only because nothing manages it. */
    bool new_parent; /* Its directory is yet to be made, so whatever the path leads to now is not it. */
} Wish;

typedef enum Deed { DEED_NONE, DEED_REMOVE, DEED_FILE, DEED_DIRECTORY, DEED_LINK, DEED_META } Deed;

typedef struct Action {
    Wish wish;
    FileState found;
    unsigned found_flags; /* PATH_FOLLOW if `found` is at the end of a link. */
    Deed deed;
    FileMeta meta;
    FileKind kind; /* What will be there. */
} Action;

/* The plan of one resource. */
typedef struct FilePlan {
    Step *step;
    const char *path;
    bool follow, force, replace, sensitive;
    StrList owners, groups;
    Str mode;
    Checksum expected;
    FileState seen;      /* What was at the path when its source was found to be in place. */
    VEC(Action) actions; /* In order, and none with DEED_NONE. */
} FilePlan;

/* path.c: plans one path, and gives what it decided. */
int file_plan_path(Run *run, FilePlan *plan, const Wish *wish, Action *ret_action);

/* tree.c: plans what is below a directory. `sources` are the directories that it is a copy of. */
int file_plan_tree(Run *run, FilePlan *plan, const Action *top, const FileSourceList *sources);

/* apply.c */
int file_apply(Run *run, Step *step);

/* source.c */
int file_check_sources(Run *run, Host *host, const Resource *resource);
/* Fills in its state. A module's file that an untrusted user could have written is an error. */
int file_inspect_source(Run *run, Host *host, FileSource *source);
/* Warns if all of the resource's sources are in modules, and none is there. */
int file_lint_sources(Run *run, Host *host, const Resource *resource);
/* Those of the resource's sources that exist: the first, or `all`. It is an error if none does. */
int file_find_sources(Run *run, const Step *step, const Resource *resource, unsigned flags, bool all,
                      FileSourceList *ret_sources);
/* The same for the plan's own path. What is there already may spare a download. */
int file_plan_sources(Run *run, FilePlan *plan, bool all, FileSourceList *ret_sources);
/* Makes the wish a copy of the source. */
int file_wish_copy(Run *run, const FileSource *source, Wish *wish);
/* Fails unless it has its expected checksum. The caller closes *ret_fd, which is -1 if the content is in
 * memory. */
int file_open_source(Run *run, Host *host, const FileSource *source, Content *ret_content, int *ret_fd);

/* download.c */
FileSource download_source(Run *run, const Resource *resource, Str url);
/* Asks the server, and brings the source up to date. `copy` may be NULL. It ends any earlier download. */
int download_fetch(Run *run, const Step *step, const Resource *resource, const Copy *copy,
                   FileSource *source);
/* The last download, which must be this source's. The caller closes *ret_fd. */
int download_open(Run *run, Host *host, const FileSource *source, int *ret_fd);
/* Frees its disk space. */
void download_release(Host *host);

/* expected.c: Puppet's `digest_algorithm`. */
const ChecksumKind *file_digest_kind(Run *run, const Host *host);
/* The checksum has no kind if the resource has no `checksum_value`. */
int expected_checksum(Run *run, const Host *host, const Resource *resource, Checksum *ret_checksum);
/* Fails on a mismatch. `path` decides whether the checksums are shown, and `subject` names the content. */
int expected_verify(Run *run, Host *host, const Checksum *expected, Content content, const char *path,
                    const char *subject);

/* backup.c */
int backup_validate(Run *run, Host *host, const Resource *resource);
/* Copies what the action is about to replace or remove, if the resource asks for that. */
int backup_make(Run *run, const FilePlan *plan, const Action *action);

/* concat.c: 1 with the joined fragments if a concat generated this file and manages its content, or 0. */
int concat_content(Run *run, const Step *step, Str *ret_content);

/* Accepted and without effect where SELinux is off, as in Puppet; refused where it is on. */
#define SELINUX_PARAM(text)                                                                                  \
    {                                                                                                        \
        .name = (text), .kind = PARAM_STRING, .help = SELINUX_HELP                                           \
    }
#define SELINUX_HELP "Has no effect where SELinux is off, and is refused where it is on."
#define SELINUX_PARAMS                                                                                       \
    SELINUX_PARAM("seluser"), SELINUX_PARAM("selrole"), SELINUX_PARAM("seltype"), SELINUX_PARAM("selrange"), \
    {                                                                                                        \
        .name = "selinux_ignore_defaults", .kind = PARAM_BOOLEAN, .help = "Has no effect."                   \
    }
