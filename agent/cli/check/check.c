/* agent check */
#include "base/path.h"
#include "catalog/eval/inventory.h"
#include "catalog/eval/loader.h"
#include "catalog/yaml/classes.h"
#include "cli/check/slips.h"
#include "cli/check/sweep.h"
#include "cli/check/types.h"
#include "cli/inputs.h"
#include "cli/junit.h"
#include "config/config.h"
#include "lang/parser.h"
#include "sys/shell.h"

static const Option check_options[] = {
    {"all",
     .help = "Check each class of the hieradata and the module path, for each host that the data names."},
    {0},
};

static int end_subject(Report *report, Subject *subject, Trial trial)
{
    FOR_EACH (finding, &trial.findings)
        report_finding(report, subject, *finding, (StrList){0}, STR(""));
    return report_end(report, subject);
}

static int check_job(Report *report, const Job *job, Str name)
{
    Subject *subject = report_begin(report, name, true);
    return end_subject(report, subject, trial_run(report->run, report, job, NULL));
}

static int check_unused_types(Run *run, Report *report, const Sample *sample, Job job)
{
    bool may_have_own = sample->kind == SAMPLE_GIVEN;
    FOR_EACH (file, &sample->own)
        may_have_own |= yaml_find_definitions((*file)->root, YAML_TYPES_KEY) != NULL;
    if (!may_have_own)
        return 0;
    Site *site;
    job.request.site = sample->options;
    TRY(site_open(run, job.config, &sample->options, &site));
    StrList types = check_types_unused(report, site);
    FOR_EACH (type, &types) {
        Subject *subject = report_begin(report, *type, true);
        TRY(end_subject(report, subject, trial_run_type(run, report, &job, *type)));
    }
    return 0;
}

/* The classes that --all is to check. */
typedef struct Survey {
    Report *report;
    Site *site;
    Subject *files; /* Faults that belong to no one class. */
    Map classes;    /* From a name to its Definition; or to NULL for a class of the site. */
} Survey;

/* A class of the library counts only if the site gives it data. */
static int survey_yaml_classes(Run *run, Survey *survey, const Samples *samples)
{
    ErrorList errors = {0};
    StrList names = {0};
    FOR_EACH (sample, &samples->all)
        FOR_EACH (class, (*sample)->classes)
            map_set(run, &survey->classes, class->key, NULL);
    YamlClasses *classes = yaml_classes_open(run, survey->site, &(CompileInput){.errors = &errors});
    TRY(yaml_classes_list_shipped(run, &names));
    FOR_EACH (name, &names) {
        const Node *shipped = NULL;
        if (!map_has(&survey->classes, *name) && samples_have_data(&samples->files, *name))
            TRY(yaml_classes_find_shipped(run, classes, *name, &shipped));
        if (shipped)
            map_set(run, &survey->classes, *name, shipped->definition);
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

static int check_all(Run *run, Report *report, Subject *data, Site *site, Job job)
{
    Survey survey = {
        .report = report, .site = site, .files = report_begin(report, STR("class files"), false)};
    job.request.site.facts_lender = site->facts;
    shell_remember_sound_scripts(run);
    Samples samples = samples_find(report, data, site, &job.request.site);
    if (samples.all.count == 0)
        return 0;
    if (survey_yaml_classes(run, &survey, &samples) < 0 ||
        ((site->folder || wants_modules(&job)) && survey_modules(run, &survey) < 0))
        report_error(report, survey.files, run, error_take(run));
    slips_in_class_names(report, data, &samples.files, &survey.classes);
    Map wholes = {0};
    FOR_EACH (class, &survey.classes)
        TRY(sweep_class(report, &samples, &wholes, job, class->key, class->value));
    FOR_EACH (sample, &samples.all)
        TRY(check_unused_types(run, report, *sample, job));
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
    if (check_data_files(&report, data, site, &job.request.site) || all)
        TRY(all ? check_all(run, &report, data, site, job) : check_job(&report, &job, job_name(run, &job)));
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
