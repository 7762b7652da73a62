/* The providers `dnf` and `yum`. They use only the subcommands that both programs have, and read what is
 * installed from rpm. As in Puppet, `absent` removes one package, and `purged` also those that need it. */
#include "types/package/rpm.h"
#include "types/params.h"

#include <ctype.h>

/* Those of an installation that say which packages there are. */
#define REPOSITORY_OPTIONS                                                                                   \
    "--enablerepo= --disablerepo= --disableexcludes= --exclude= -x= --repo= --repoid= --repofrompath= "      \
    "--releasever= --installroot= --setopt= --config= -c= --cacheonly -C --refresh --nogpgcheck "            \
    "--noplugins --enableplugin= --disableplugin="
/* What `check-update` exits with if there are updates. */
#define HAS_UPDATES 100

typedef struct Offer {
    Str name, architecture;
    const char *version;
} Offer;

typedef VEC(Offer) Offers;

/* `name` may end in an architecture. The rows are "NAME.ARCH VERSION REPOSITORY", and a long one is broken.
 */
static Offers offers_in(Run *run, Str listing, Str name)
{
    Offers offers = {0};
    listing = str_slice(listing, 0, str_find(listing, STR("\nObsoleting")));
    for (Str word, version; str_next_word(&listing, &word);) {
        size_t dot = str_find_last(word, STR("."));
        Offer offer = {.name = str_slice(word, 0, dot)};
        if (dot == STR_NOT_FOUND || (!str_equal(offer.name, name) && !str_equal(word, name)) ||
            !str_next_word(&listing, &version) || !isalnum((unsigned char)version.ptr[0]))
            continue;
        if (!str_equal(offer.name, name))
            offer.architecture = str_skip(word, dot);
        offer.version = str_c(run, str_skip(version, str_starts_with(version, STR("0:")) ? 2 : 0));
        vec_push(run, &offers, offer);
    }
    return offers;
}

/* A name that packages only provide stands for the one that is installed. */
static Str real_name(Run *run, const Step *step, const Package *package)
{
    return package->is_substitute ? rpm_base_name(package) : param_str(run, step->resource, "name");
}

static int ask(Run *run, const Step *step, TextList words, int other_status, Str name, Offers *ret_offers)
{
    TextList argv = ARGV(run, tool_program(run, step), "-q", "-y");
    TRY(tool_pick_options(run, step->resource, "install_options", REPOSITORY_OPTIONS, &argv));
    FOR_EACH (word, &words)
        vec_push(run, &argv, *word);
    vec_push(run, &argv, str_c(run, name));
    Command command;
    CommandResult result;
    TRY(step_tool(run, step, argv, &command));
    TRY(tool_ask(run, step, &command, other_status, &result));
    *ret_offers = offers_in(run, result.data, name);
    return 0;
}

static int dnf_latest(Run *run, const Step *step, const Package *package, const char **ret_version)
{
    if (param_is_set(step->resource, "source"))
        return rpm_source_version(run, step, ret_version);
    Offers updates;
    TRY(ask(run, step, ARGV(run, "check-update"), HAS_UPDATES, real_name(run, step, package), &updates));
    const char *latest = package->version;
    FOR_EACH (update, &updates)
        if (rpm_compare_whole(run, update->version, latest) > 0)
            latest = update->version;
    *ret_version = latest;
    return 0;
}

/* The highest that fits. */
static int choose_offer(Run *run, const PackageTask *task, Offer *ret_offer)
{
    Str name = real_name(run, task->step, task->packages.items);
    Offers offers;
    TRY(ask(run, task->step, ARGV(run, "list", "--showduplicates"), 0, name, &offers));
    const Offer *best = NULL;
    StrList others = {0};
    FOR_EACH (offer, &offers) {
        int fits = rpm_version_fits(run, task->step, offer->version, task->wanted);
        TRY(fits);
        if (fits && (!best || rpm_compare_whole(run, offer->version, best->version) > 0))
            best = offer;
        if (!str_list_has(&others, str_from(offer->version)))
            vec_push(run, &others, str_from(offer->version));
    }
    if (!best)
        return error_set(run, NO_POS, "no version of '%.*s' fits '%s'; there %s %s", STR_ARG(name),
                         task->wanted, others.count > 1 ? "are" : "is",
                         others.count ? str_join(run, &others, STR(", ")).ptr : "none");
    *ret_offer = *best;
    return 0;
}

/* Gives the subcommand and its operand. yum's `install` does not go back to an older version. */
static int choose_installation(Run *run, const PackageTask *task, const char **ret_verb,
                               const char **ret_target)
{
    const Step *step = task->step;
    const Package *package = task->packages.items;
    bool is_installed = package->state == PACKAGE_INSTALLED;
    const char *verb = "install", *version = NULL;
    if (param_is_set(step->resource, "source")) {
        TRY(rpm_source_target(run, task, ret_target));
        if (is_installed)
            TRY(rpm_source_version(run, step, &version));
    } else if (task->wanted) {
        Offer offer;
        TRY(choose_offer(run, task, &offer));
        version = offer.version;
        *ret_target =
            text_format(run, "%.*s-%s%.*s", STR_ARG(offer.name), version, STR_ARG(offer.architecture));
    } else {
        verb = is_installed ? "update" : verb;
        *ret_target = str_c(run, real_name(run, step, package));
    }
    if (is_installed && version && rpm_compare_whole(run, version, package->version) < 0 &&
        !param_boolean(step->resource, "install_only", false))
        verb = "downgrade";
    *ret_verb = verb;
    return 0;
}

/* The tool would install a package that provides the name. */
static int refuse_virtual(Run *run, const PackageTask *task)
{
    const Resource *resource = task->step->resource;
    if (param_boolean(resource, "allow_virtual", true) || param_is_set(resource, "source") || task->wanted)
        return 0;
    return ask(run, task->step, ARGV(run, "list"), 0, param_str(run, resource, "name"), &(Offers){0});
}

static int dnf_carry_out(Run *run, const PackageTaskList *tasks)
{
    const PackageTask *task = tasks->items[0];
    const Resource *resource = task->step->resource;
    if (task->action == PACKAGE_REMOVE)
        return rpm_erase(run, task);
    TextList argv = ARGV(run, tool_program(run, task->step), "-q", "-y");
    if (task->action == PACKAGE_INSTALL) {
        const char *verb, *target;
        TRY(refuse_virtual(run, task));
        TRY(choose_installation(run, task, &verb, &target));
        vec_push(run, &argv, verb);
        vec_push(run, &argv, target);
        TRY(package_add_options(run, resource, "install_options", &argv));
    } else {
        TRY(tool_pick_options(run, resource, "install_options", REPOSITORY_OPTIONS, &argv));
        vec_push(run, &argv, "remove");
        FOR_EACH (package, &task->packages)
            vec_push(run, &argv, package->name);
    }
    Command command;
    TRY(step_tool(run, task->step, argv, &command));
    return tool_change(run, task->step, &command);
}

#define DNF_PROVIDER(program)                                                                                \
    {                                                                                                        \
        .name = (program), .forbidden_in_name = "", .programs = (program), .validate = rpm_validate,         \
        .find = rpm_find, .latest = dnf_latest, .version_fits = rpm_version_fits, .carry_out = dnf_carry_out \
    }

const PackageProvider dnf_provider = DNF_PROVIDER("dnf");
REGISTER(package_providers, dnf_provider);

const PackageProvider yum_provider = DNF_PROVIDER("yum");
REGISTER(package_providers, yum_provider);
