/* The `augeas` type, as Puppet 5.5 and the augeas_core module have it. */
#include "types/params.h"

static const ParamSpec augeas_params[] = {
    {"name", PARAM_STRING, PARAM_NAMEVAR, .help = "Only tells it from others."},
    {"changes", PARAM_STRING, PARAM_LIST,
     .help = "The commands: a list, or one to a line. They are set, setm, rm, clear, clearm, touch, ins, mv, "
             "rename, defvar and defnode."},
    {"context", PARAM_STRING, .help = "Goes in front of each relative path. Default `/files` and `incl`."},
    {"onlyif", PARAM_STRING, PARAM_LIST,
     .help = "A test with get, match or values. The changes are made only if it holds."},
    {"incl", PARAM_STRING, .help = "The file to edit, or a pattern of files. It needs `lens`."},
    {"lens", PARAM_STRING, .help = "How to read `incl`, such as `Hosts.lns`."},
    {"load_path", PARAM_STRING, PARAM_LIST,
     .help = "More folders of lenses. Each module's `lib/augeas/lenses` is always searched."},
    {"root", PARAM_PATH, .help = "The folder that stands for `/`."},
    {"type_check", PARAM_BOOLEAN, .help = "Whether Augeas checks the lenses, which is slow. Default false."},
    {"force", PARAM_ANY, .help = "Report a change even if no file changes. `onlyif` still counts."},
    {"show_diff", PARAM_BOOLEAN, .help = "False keeps the files' content out of all output."},
    {"returns", PARAM_INTEGER, .help = "Leave it unset. With any value but 0, the changes are always made."},
    {"provider", PARAM_ENUM, .choices = "augeas", .help = "There is only one."},
};

static int augeas_validate(Run *run, UNUSED Host *host, const Resource *resource)
{
    return error_unsupported(run, resource->pos, "the type 'augeas' cannot be applied");
}

static const ResourceType augeas_type = {
    .schema = {"augeas", "Edits of configuration files, as trees that Augeas's lenses make of them.",
               augeas_params, COUNT_OF(augeas_params)},
    .validate = augeas_validate,
};
REGISTER(types, augeas_type);
