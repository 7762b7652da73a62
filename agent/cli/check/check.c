/* agent check */
#include "apply/agenda.h"
#include "base/io.h"
#include "base/log.h"
#include "base/path.h"
#include "catalog/eval/inventory.h"
#include "catalog/eval/loader.h"
#include "catalog/yaml/classes.h"
#include "cli/check/data.h"
#include "cli/check/left_out.h"
#include "cli/inputs.h"
#include "cli/junit.h"
#include "config/config.h"
#include "facts/facts.h"
#include "hiera/hiera.h"
#include "lang/parser.h"

static const Option check_options[] = {
    {"all", .help = "Check each class of the hieradata and the module path, by itself."},
    {0},
};

/* A job while it is checked. */
typedef struct Checking {
    Report *report;
    Subject *subject;
} Checking;

static void take_warning(Run *run, void *context, SourcePos pos, Str message)
{
    const Checking *checking = context;
    report_warning(checking->report, checking->subject, run, pos, message);
}

static int compile_and_prepare(Run *run, Report *report, Subject *subject, const Job *job, ErrorList *errors)
{
    Host *host = NEW(run, Host);
    TRY(job_compile(run, job, errors, &host->site, &host->catalog));
    host->starlingx = io_exists(job->config->paths.platform_conf);
    TRY(check_data_parameters(run, report, subject, host->site, host->catalog));
    check_left_out_steps(run, host->catalog, errors);
    return agenda_make(run, host, errors, &(Agenda *){0});
}

/* Each job has a run of its own, so that a module path of any size takes the memory of one class. */
static int check_job(Report *report, const Job *job, Str name)
{
    Subject *subject = report_begin(report, name, true);
    Log log = {.take_warning = take_warning, .context = &(Checking){report, subject}};
    AUTO_RUN Run run = {.log = &log};
    ErrorList errors = {0};
    if (compile_and_prepare(&run, report, subject, job, &errors) < 0)
        vec_push(&run, &errors, error_take(&run));
    FOR_EACH (error, &errors)
        report_error(report, subject, &run, *error);
    return report_end(report, subject);
}

/* The classes that --all is to check. */
typedef struct Survey {
    Report *report;
    Site *site;
    Subject *files; /* Faults that belong to no one class. */
    Map classes;    /* From a name to its Definition; or to NULL for a class of the site. */
} Survey;

/* Whether a key starts with the class's name, as one that binds a parameter does, even if it is misspelt. */
static bool has_data(const HieraFileList *files, Str class_name)
{
    FOR_EACH (file, files) {
        for (size_t i = 0; (*file)->root && i < (*file)->root->pairs.count; i++) {
            Str key = (*file)->root->pairs.items[i].key->text;
            size_t split = str_find_last(key, STR("::"));
            if (split != STR_NOT_FOUND && str_equal(str_slice(key, 0, split), class_name))
                return true;
        }
    }
    return false;
}

/* A class of the library counts only if the site gives it data. */
static int survey_yaml_classes(Run *run, Survey *survey)
{
    ErrorList errors = {0};
    StrList names = {0};
    YamlClasses *classes = yaml_classes_open(run, survey->site, &(CompileInput){.errors = &errors});
    TRY(yaml_classes_list(run, classes, &names));
    HieraFileList files;
    TRY(hiera_files(run, survey->site->hiera, facts_top_scope(survey->site->facts), &files));
    FOR_EACH (name, &names) {
        const Node *shipped = NULL;
        if (!yaml_classes_in_site(classes, *name))
            TRY(yaml_classes_find_shipped(run, classes, *name, &shipped));
        if (!shipped || has_data(&files, *name))
            map_set(run, &survey->classes, *name, shipped ? shipped->definition : NULL);
    }
    FOR_EACH (error, &errors)
        report_error(survey->report, survey->files, run, *error);
    return 0;
}

static int survey_manifest(Run *run, Survey *survey, const char *path)
{
    const Source *source;
    Manifest manifest;
    TRY(loader_read(run, path, &source));
    TRY(parse_manifest(run, source, &manifest));
    FOR_EACH (definition, &manifest.definitions)
        if ((*definition)->kind == DEFINITION_CLASS && !map_has(&survey->classes, (*definition)->name))
            map_set(run, &survey->classes, (*definition)->name, *definition);
    return 0;
}

static int survey_modules(Run *run, Survey *survey)
{
    ModuleList modules;
    TextList paths = {0};
    TRY(modules_list(run, survey->site->modules, &modules));
    /* The host's modules are within a site's reach, but are not its to answer for. */
    const char *top = survey->site->folder ? path_absolute(run, survey->site->folder) : NULL;
    FOR_EACH (module, &modules)
        if (!top || path_is_within(str_from(path_absolute(run, (*module)->path)), str_from(top)))
            TRY(inventory_manifests(run, path_join(run, (*module)->path, "manifests"), &paths));
    FOR_EACH (path, &paths)
        if (survey_manifest(run, survey, *path) < 0)
            report_error(survey->report, survey->files, run, error_take(run));
    return 0;
}

/* Whoever names only hieradata does not mean the modules that the machine's Puppet happens to have. */
static bool wants_modules(const Job *job)
{
    bool names_modules = job->request.site.module_path.count > 0 || job->config->paths.modules.count > 0;
    return names_modules ||
           !(job->request.site.hieradata || job->request.site.hiera_config || job->config->paths.hieradata);
}

/* A class of the library or of a module is not at fault if the site does not use it. */
static Str missing_data(Run *run, Site *site, const Definition *class)
{
    FOR_EACH (parameter, &class->parameters) {
        HieraQuery query = {str_format(run, "%.*s::%.*s", STR_ARG(class->name), STR_ARG(parameter->name)),
                            facts_top_scope(site->facts)};
        int found = parameter->default_value ? 1 : hiera_lookup(run, site->hiera, &query, &(HieraAnswer){0});
        if (found < 0)
            error_take(run);
        if (found == 0)
            return str_format(run, "it needs a value for '%s'", query.key.ptr);
    }
    return STR("");
}

static int check_all(Run *run, Report *report, Site *site, Job job)
{
    Survey survey = {report, site, report_begin(report, STR("class files"), false)};
    if (survey_yaml_classes(run, &survey) < 0 ||
        ((site->folder || wants_modules(&job)) && survey_modules(run, &survey) < 0))
        report_error(report, survey.files, run, error_take(run));
    job.request.site.facts_lender = site->facts;
    FOR_EACH (class, &survey.classes) {
        Str skipped = class->value ? missing_data(run, site, class->value) : STR("");
        job.request.classes = (StrList){&class->key, 1};
        if (skipped.len == 0) {
            TRY(check_job(report, &job, class->key));
            continue;
        }
        Subject *subject = report_begin(report, class->key, true);
        subject->skipped = skipped;
        TRY(report_end(report, subject));
    }
    return 0;
}

static Str job_name(Run *run, const Job *job)
{
    if (job->request.classes.count > 0)
        return str_join(run, &job->request.classes, STR(", "));
    return str_from(job->request.manifest ? job->request.manifest : "the given code");
}

static int check_main(Run *run, const Args *args)
{
    bool all = args_flag(args, "all");
    bool is_site_alone = args_flag(args, "site") && !all && !inputs_name_work(args);
    if (!is_site_alone && (all ? args_flag(args, "class") : !inputs_name_work(args)))
        return args_refuse(run, args,
                           all ? "give --all or --class, not both" : "give --class, a manifest, -e or --all");

    Report report = {run, args};
    Subject *data = report_begin(&report, STR("hieradata"), false);
    Job job;
    Site *site;
    if ((is_site_alone && inputs_find_work_in_settings(run, &args) < 0) || inputs_job(run, args, &job) < 0 ||
        request_open_site(run, job.config, &job.request) < 0 ||
        site_open(run, job.config, &job.request.site, &site) < 0) {
        report_error(&report, data, run, error_take(run));
        return report_finish(&report);
    }
    all |= is_site_alone && !inputs_name_work(args);
    puppet_conf_warn(run, &site->conf);
    if (check_data_files(&report, data, site, all))
        TRY(all ? check_all(run, &report, site, job) : check_job(&report, &job, job_name(run, &job)));
    return report_finish(&report);
}

static const CliCommand check_command = {
    .name = "check",
    .synopsis = "--class NAME... | FILE.pp | -e CODE | --all | --site DIR|FILE",
    .summary = "Find what would fail, without root and without running a step.",
    .options = {check_options, class_options, site_options, junit_options},
    .operands_max = 1,
    .reports = true,
    .main = check_main,
};
REGISTER(commands, check_command);
