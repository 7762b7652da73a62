#include "types/package/names.h"

#include "base/io.h"
#include "types/package/dpkg.h"
#include "types/package/need.h"
#include "types/package/offers.h"
#include "types/params.h"

#include <ctype.h>

#define VERSIONS_SHOWN 10

typedef struct Name {
    Str base;
    Str architecture; /* Empty if none is declared. */
    const char *text; /* For apt's tools. */
} Name;

/* dpkg knows no capitals in a name. */
static Name declared_name(Run *run, const Resource *resource)
{
    Str whole = str_lower(run, param_str(run, resource, "name"));
    Name name;
    str_cut(whole, STR(":"), &name.base, &name.architecture);
    name.text = str_c(run, str_is(name.architecture, "any") ? name.base : whole);
    return name;
}

/* apt reads "any" within an architecture, as in "linux-any", as a wildcard. */
static bool is_one_architecture(Run *run, Str architecture)
{
    StrList parts = str_split(run, architecture, STR("-"));
    for (size_t i = 0; i < architecture.len; i++)
        if (!isalnum((unsigned char)architecture.ptr[i]) && architecture.ptr[i] != '-')
            return false;
    return parts.count == 1 || (parts.count > 1 && !str_list_has(&parts, STR("any")));
}

static bool only_removes(Run *run, const Resource *resource)
{
    StrList choices = param_list(run, resource, "ensure");
    FOR_EACH (ensure, &choices)
        if (need_action(str_c(run, *ensure)) == PACKAGE_INSTALL)
            return false;
    return choices.count > 0;
}

int names_validate(Run *run, const Resource *resource)
{
    Str whole = param_str(run, resource, "name");
    Name name = declared_name(run, resource);
    if (str_contains(name.base, STR("*")) && !only_removes(run, resource))
        return error_set(run, param_pos(resource, "name"), "'name' cannot hold '*'");
    /* apt-get would read that as "remove". */
    if (str_ends_with(whole, STR("-")) || str_ends_with(name.base, STR("-")))
        return error_set(run, param_pos(resource, "name"), "its name cannot end with '-'");
    if (str_contains(whole, STR(":")) && (!name.base.len || !is_one_architecture(run, name.architecture)))
        return error_set(run, param_pos(resource, "name"),
                         "a name with ':' must be one package and one architecture, such as 'libc6:i386'");
    return 0;
}

/* With no slash in front, apt-get would take the path for a package's name. NULL if there is none. */
static const char *source_of(Run *run, const Step *step)
{
    const char *source = param_text(run, step->resource, "source", NULL);
    return !source || *source == '/' ? source : text_format(run, "./%s", source);
}

static bool allows_virtual(const Step *step)
{
    return param_boolean(step->resource, "allow_virtual", false);
}

static int select_packages(Run *run, const Step *step, const DpkgEntries *entries, Str architecture,
                           bool substitutes, PackageList *packages)
{
    FOR_EACH (entry, entries) {
        if (entry->package.is_substitute != substitutes)
            continue;
        int is_of = dpkg_is_of(run, step, entry, architecture);
        TRY(is_of);
        if (is_of)
            vec_push(run, packages, entry->package);
    }
    return 0;
}

static bool any_has_files(const PackageList *packages)
{
    FOR_EACH (package, packages)
        if (package->state > PACKAGE_ABSENT)
            return true;
    return false;
}

/* A name with no architecture means the host's, unless the package exists only for another. That is asked
 * only where the answer matters. */
static int find_architecture(Run *run, const Step *step, const Name *name, const DpkgEntries *entries,
                             Str *ret_architecture)
{
    *ret_architecture = name->architecture;
    if (name->architecture.len)
        return 0;
    bool has_foreign = false;
    FOR_EACH (entry, entries) {
        int is_native = dpkg_is_of(run, step, entry, STR("native"));
        TRY(is_native);
        if (is_native && !entry->package.is_substitute && entry->package.state > PACKAGE_ABSENT)
            return 0;
        has_foreign |= !is_native;
    }
    if (!has_foreign)
        return 0;

    const char *source = source_of(run, step);
    if (!source) {
        Offers offers;
        TRY(offers_find(run, step, name->text, &offers));
        *ret_architecture = offers.architecture;
    } else if (io_exists(source)) {
        DpkgEntries content;
        TRY(dpkg_read_file(run, step, source, &content));
        *ret_architecture = content.items->architecture;
    } else {
        *ret_architecture = STR("any");
    }
    return 0;
}

/* 1 if what provides the name may stand for it. Where no real package has the name, apt would install such a
 * substitute, so one that is there must count. It is removed only on request. */
static int takes_substitutes(Run *run, const Step *step, const Name *name, bool for_removal)
{
    if (allows_virtual(step) || for_removal || source_of(run, step))
        return allows_virtual(step);
    Offers offers;
    TRY(offers_find(run, step, name->text, &offers));
    return offers.versions.count == 0;
}

/* Manifests say with a pattern that nothing of a kind may be installed. That is checked, but only a package
 * that a step names is ever removed. */
static int find_none_like(Run *run, const Step *step, const Name *name, PackageList *ret_packages)
{
    DpkgEntries entries;
    StrList found = {0};
    bool purges = param_is(run, step->resource, "ensure", "purged");
    TRY(dpkg_match(run, step, str_c(run, name->base), &entries));
    FOR_EACH (entry, &entries) {
        int is_of = name->architecture.len ? dpkg_is_of(run, step, entry, name->architecture) : 1;
        TRY(is_of);
        if (is_of && entry->package.state > (purges ? PACKAGE_PURGED : PACKAGE_ABSENT))
            vec_push(run, &found, str_from(entry->package.name));
    }
    if (found.count)
        return error_unsupported(run, NO_POS, "a pattern removes nothing; name these packages instead: %s",
                                 str_join(run, &found, STR(", ")).ptr);
    *ret_packages = (PackageList){0};
    vec_push(run, ret_packages, (Package){.name = name->text, .state = PACKAGE_PURGED});
    return 0;
}

int names_find(Run *run, const Step *step, bool for_removal, PackageList *ret_packages)
{
    Name name = declared_name(run, step->resource);
    if (str_contains(name.base, STR("*")))
        return find_none_like(run, step, &name, ret_packages);
    DpkgEntries entries;
    Str architecture;
    PackageList packages = {0}, substitutes = {0};
    TRY(dpkg_look_up(run, step, name.base, &entries));
    TRY(find_architecture(run, step, &name, &entries, &architecture));
    TRY(select_packages(run, step, &entries, architecture, false, &packages));
    if (for_removal || !any_has_files(&packages))
        TRY(select_packages(run, step, &entries, architecture, true, &substitutes));
    bool any_counts = for_removal ? substitutes.count > 0 : any_has_files(&substitutes);
    int takes = any_counts ? takes_substitutes(run, step, &name, for_removal) : 0;
    TRY(takes);
    for (size_t i = 0; takes && i < substitutes.count; i++)
        vec_push(run, &packages, substitutes.items[i]);
    if (!packages.count)
        vec_push(run, &packages, (Package){.name = name.text, .state = PACKAGE_PURGED});
    *ret_packages = packages;
    return 0;
}

int names_latest(Run *run, const Step *step, const Package *package, const char **ret_version)
{
    const char *source = source_of(run, step);
    if (source) {
        DpkgEntries content;
        TRY(dpkg_read_file(run, step, source, &content));
        *ret_version = content.items->package.version;
        return 0;
    }
    Offers offers;
    TRY(offers_find_latest(run, step, package->name, &offers));
    if (!offers.candidate)
        return error_set(run, NO_POS, "apt has no version of '%s' to install", package->name);
    *ret_version = offers.candidate;
    return 0;
}

static int fits(Run *run, const PackageTask *task, const Package *package)
{
    return task->wanted ? dpkg_version_fits(run, task->step, need_version_of(package), task->wanted) : 1;
}

int names_target_file(Run *run, PackageTask *task)
{
    const Step *step = task->step;
    const char *source = source_of(run, step);
    Name name = declared_name(run, step->resource);
    DpkgEntries content;
    TRY(dpkg_read_file(run, step, source, &content));
    FOR_EACH (entry, &content) {
        if (!str_equal(entry->name, name.base) || (entry->package.is_substitute && !allows_virtual(step)))
            continue;
        int will_do = name.architecture.len ? dpkg_is_of(run, step, entry, name.architecture) : 1;
        if (will_do > 0)
            will_do = fits(run, task, &entry->package);
        TRY(will_do);
        if (will_do) {
            task->target = source;
            task->is_from_file = true;
            return 0;
        }
    }
    const DpkgEntry *own = content.items;
    return error_set(run, NO_POS, "'%s' holds %.*s:%.*s %s, so '%s' is not installed%s from it", source,
                     STR_ARG(own->name), STR_ARG(own->architecture), own->package.version, name.text,
                     task->wanted ? text_format(run, " at '%s'", task->wanted) : "");
}

const char *names_qualified(Run *run, const char *name)
{
    return strchr(name, ':') ? name : text_format(run, "%s:native", name);
}

/* 1 with the highest that fits. A version that apt's preferences forbid is taken only if it is named. */
static int choose_version(Run *run, const PackageTask *task, const Offers *offers, const char **ret_version)
{
    if (text_list_has(&offers->versions, task->wanted)) {
        *ret_version = task->wanted;
        return 1;
    }
    FOR_EACH (version, &offers->versions) {
        if (text_list_has(&offers->barred, *version))
            continue;
        int will_do = dpkg_version_fits(run, task->step, *version, task->wanted);
        if (will_do > 0)
            *ret_version = *version;
        if (will_do)
            return will_do;
    }
    return 0;
}

static Str base_of(const char *name)
{
    return (Str){.ptr = name, .len = strcspn(name, ":")};
}

/* 1 with the highest version that fits, of the substitute on the host or else of the only one that has any.
 */
static int choose_substitute(Run *run, const PackageTask *task, const char *name, Package *ret_package)
{
    const Package *present = task->packages.items, *best = NULL;
    PackageList offered;
    TRY(offers_find_substitutes(run, task->step, name, &offered));
    FOR_EACH (package, &offered) {
        if (present->is_substitute && !str_equal(base_of(package->name), base_of(present->name)))
            continue;
        int will_do = fits(run, task, package);
        if (will_do > 0 && best && strcmp(best->name, package->name) != 0)
            return error_set(run, NO_POS, "both '%s' and '%s' provide '%s'; declare one of them", best->name,
                             package->name, name);
        if (will_do > 0 && best)
            will_do = dpkg_is_higher(run, task->step, package->version, best->version);
        TRY(will_do);
        if (will_do)
            best = package;
    }
    if (best)
        *ret_package = *best;
    return best != NULL;
}

static int fail_for_version(Run *run, const PackageTask *task, const char *name, const Offers *offers)
{
    StrList shown = {0};
    for (size_t i = 0; i < MIN_OF(offers->versions.count, VERSIONS_SHOWN + 1); i++)
        vec_push(run, &shown, i < VERSIONS_SHOWN ? str_from(offers->versions.items[i]) : STR("..."));
    return error_set(run, NO_POS, "apt has no version of '%s' that fits '%s'%s%s", name, task->wanted,
                     shown.count ? "; it has " : "", str_c(run, str_join(run, &shown, STR(", "))));
}

/* apt-get takes other text after "=" for a pattern, or its end for an action. */
static bool is_plain_version(const char *text)
{
    for (const char *c = text; *c; c++)
        if (!isalnum((unsigned char)*c) && (!c[1] || !strchr(".+-~:", *c)))
            return false;
    return true;
}

static int target_version(Run *run, PackageTask *task, const char *name)
{
    Offers offers;
    TRY(offers_find(run, task->step, name, &offers));
    Package chosen = {.name = name};
    int found = choose_version(run, task, &offers, &chosen.version);
    if (found == 0 && (!offers.versions.count || task->packages.items->is_substitute))
        found = choose_substitute(run, task, name, &chosen);
    TRY(found);
    if (!found && !is_plain_version(task->wanted))
        return fail_for_version(run, task, name, &offers);
    /* apt-get has the last word on a version that is not on offer. */
    task->is_doubtful = !found;
    task->target = text_format(run, "%s=%s", chosen.name, found ? chosen.version : task->wanted);
    return 0;
}

int names_target_offer(Run *run, PackageTask *task)
{
    const Package *present = task->packages.items;
    bool is_known = present->state > PACKAGE_ABSENT && !(present->is_substitute && task->wanted);
    const char *name = is_known ? present->name : declared_name(run, task->step->resource).text;
    if (task->wanted)
        return target_version(run, task, name);
    /* Were "a+" missing, apt-get would install "a". */
    task->target = str_ends_with(str_from(name), STR("+")) ? names_qualified(run, name) : name;
    return 0;
}
