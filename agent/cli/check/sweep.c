/* Hosts that agree in all that a class looks up share one compile. What it looks up is learnt from the
 * compiles so far, so each new key makes the earlier ones unfit for sharing.
 *
 * The data does not say which classes a host gets, nor which personality it has. So a host may lack a value
 * with no fault: another level may give it, or the class may be for other hosts. Such a host is compiled a
 * second time, with the values that it lacks lent by those that have them. A fault that is then gone is
 * excused, unless the host seems meant to have the class.
 *
 * A class may also be written as a part of another, which has the service that it notifies or gives it its
 * parameters. A fault that is gone when that other class is compiled is excused too. */
#include "cli/check/sweep.h"

#include "base/buf.h"
#include "base/log.h"
#include "base/path.h"
#include "lang/format.h"

#define NAMES_SHOWN_MAX 5

/* What a class gives for the hosts that share a compile. */
typedef struct Result {
    Trial trial;
    Trial with_loans; /* The same, unless `lacks` has a key. */
    StrList lacks;
    Str whole; /* The class without which it has more faults; or empty. */
} Result;

typedef struct Sweep {
    Report *report;
    const Samples *samples;
    Map *wholes;
    Job job;
    Str name;
    Map depends_on;
    bool names_host;
    Map results;       /* By signature. */
    StrList checked;   /* The names of the samples that it was compiled for. */
    bool covers_given; /* The given host is among them. */
    FindingList found; /* With the names of the samples of each in `hosts`, by its address. */
    Map hosts;
    const Result *borrower; /* The first that lacked a value. */
    bool has_complete;      /* One lacked none. */
    Str skipped, whole;
} Sweep;

/* Also if it is misspelt, since that is reported with the class. */
static bool is_for_class(Run *run, const Sweep *sweep, const YamlNode *key)
{
    Str plain = str_replace(run, str_lower(run, key->text), STR("."), STR("::"));
    size_t split = str_find_last(plain, STR("::"));
    return map_has(&sweep->depends_on, key->text) ||
           (split != STR_NOT_FOUND && map_has(&sweep->depends_on, str_slice(plain, 0, split)));
}

static bool matters(Run *run, const Sweep *sweep, const YamlPair *pair)
{
    if (pair->key->kind != YAML_KIND_SCALAR)
        return false;
    Str key = pair->key->text;
    if (str_is(key, YAML_CLASSES_KEY) && pair->value->kind == YAML_KIND_MAP) {
        bool has_one = false;
        FOR_EACH (class, &pair->value->pairs)
            has_one |= class->key->kind == YAML_KIND_SCALAR &&
                       map_has(&sweep->depends_on, str_lower(run, class->key->text));
        return has_one;
    }
    bool found =
        is_for_class(run, sweep, pair->key) || str_is(key, YAML_TYPES_KEY) || str_is(key, "lookup_options");
    for (size_t i = 0; pair->value->kind == YAML_KIND_MAP && i < pair->value->pairs.count; i++) {
        const YamlNode *inner = pair->value->pairs.items[i].key;
        found = found || (check_class_of_key(inner).len && is_for_class(run, sweep, inner));
    }
    return found;
}

/* All that the class could tell the sample from others by. Personalities are few, and a class has many ways
 * to ask for one. */
static Str signature_of(Run *run, const Sweep *sweep, const Sample *sample, bool is_sites)
{
    Buf text = {.run = run};
    if (sweep->names_host || (is_sites && sample->kind != SAMPLE_HOST && sample->kind != SAMPLE_GIVEN))
        buf_add(&text, sample->name);
    FOR_EACH (file, &sample->varying) {
        if ((*file)->backend->is_function)
            buf_add_text(&text, (*file)->path);
        for (size_t i = 0; (*file)->root && i < (*file)->root->pairs.count; i++) {
            const YamlPair *pair = &(*file)->root->pairs.items[i];
            if (!matters(run, sweep, pair))
                continue;
            buf_printf(&text, "\n%.*s ", STR_ARG(pair->key->text));
            if (format_ruby_inspect(&text, pair->value->value) < 0) {
                error_take(run);
                buf_add_text(&text, (*file)->path);
            }
        }
    }
    return buf_str(&text);
}

static void learn(Run *run, Sweep *sweep, const Trial *trial)
{
    size_t known = sweep->depends_on.count;
    FOR_EACH (key, &trial->depends_on)
        map_set(run, &sweep->depends_on, *key, NULL);
    if (sweep->depends_on.count > known || (trial->names_host && !sweep->names_host))
        sweep->results = (Map){0};
    sweep->names_host |= trial->names_host;
}

/* Whoever names a host or a personality asks about just that host. */
static bool may_borrow(const Sample *sample)
{
    return sample->kind != SAMPLE_GIVEN || (!sample->options.host && !sample->options.personality);
}

static bool has_error(const Trial *trial)
{
    FOR_EACH (finding, &trial->findings)
        if ((*finding)->is_error)
            return true;
    return false;
}

/* Then only a part of its value was missed. */
static bool sets_key(const HieraFileList *files, Str key)
{
    FOR_EACH (file, files)
        if (yaml_find((*file)->root, value_string(key)))
            return true;
    return false;
}

static Result *compile_for(Run *run, Sweep *sweep, const Sample *sample, Str name, const Definition *optional)
{
    Result *result = NEW(run, Result);
    Job job = sweep->job;
    job.request.site = sample->options;
    job.request.classes = (StrList){.items = &name, .count = 1};
    result->trial = result->with_loans = trial_run(run, sweep->report, &job, optional);
    learn(run, sweep, &result->trial);

    if (!has_error(&result->trial))
        return result;
    Hash *loans = NEW(run, Hash);
    FOR_EACH (key, &result->trial.missed) {
        const Value *lent = samples_lend(sweep->report, sweep->samples, job.config, *key);
        if (lent && !sets_key(&sample->own, *key))
            hash_set(run, loans, value_string(*key), *lent);
    }
    if (loans->count == 0)
        return result;

    job.request.site.request_data = loans;
    result->with_loans = trial_run(run, sweep->report, &job, optional);
    learn(run, sweep, &result->with_loans);
    bool has_helped = false;
    FOR_EACH (finding, &result->trial.findings)
        has_helped |= (*finding)->is_error && !finding_list_has(&result->with_loans.findings, *finding);
    for (size_t i = 0; has_helped && i < loans->count; i++)
        vec_push(run, &result->lacks, loans->items[i].key.string);
    return result;
}

/* It is compiled once for all the hosts that define the same classes. */
static bool may_include(Run *run, const Sweep *sweep, const Sample *sample, Str whole)
{
    Run *keeper = sweep->report->run;
    Str key = str_format(run, "%p %.*s", (const void *)sample->classes, STR_ARG(whole));
    Trial *trial = map_get(sweep->wholes, key);
    if (!trial) {
        Job job = sweep->job;
        job.request.site = sample->options;
        job.request.classes = (StrList){.items = &whole, .count = 1};
        trial = NEW(keeper, Trial);
        *trial = trial_run(keeper, sweep->report, &job, NULL);
        map_set(keeper, sweep->wholes, str_copy(keeper, key), trial);
    }
    return str_list_has(&trial->depends_on, sweep->name);
}

static FindingList without_cured(Run *run, const FindingList *findings, const Result *part,
                                 const Result *whole)
{
    FindingList kept = {0};
    FOR_EACH (finding, findings)
        if (!(*finding)->is_error || !finding_list_has(&part->with_loans.findings, *finding) ||
            finding_list_has(&whole->with_loans.findings, *finding))
            vec_push(run, &kept, *finding);
    return kept;
}

static void try_as_part(Run *run, Sweep *sweep, const Sample *sample, Result *part)
{
    FOR_EACH (class, sample->classes) {
        if (!has_error(&part->with_loans))
            return;
        if (str_equal(class->key, sweep->name) || !may_include(run, sweep, sample, class->key))
            continue;
        const Result *whole = compile_for(run, sweep, sample, class->key, NULL);
        FindingList kept = without_cured(run, &part->with_loans.findings, part, whole);
        if (kept.count == part->with_loans.findings.count ||
            !str_list_has(&whole->with_loans.depends_on, sweep->name))
            continue;
        part->trial.findings = without_cured(run, &part->trial.findings, part, whole);
        part->with_loans.findings = kept;
        part->whole = class->key;
    }
}

/* Another host's file would have the same fault in another place. */
static bool blames_varying_file(Run *run, const Sample *sample, const Trial *trial)
{
    FOR_EACH (finding, &trial->findings)
        FOR_EACH (file, &sample->varying)
            if (str_equal(path_normalize(run, (*finding)->file),
                          path_normalize(run, str_from((*file)->path))))
                return true;
    return false;
}

static const Result *result_for(Run *run, Sweep *sweep, const Sample *sample, const Definition *optional)
{
    Result *result = map_get(&sweep->results, signature_of(run, sweep, sample, !optional));
    if (result)
        return result;
    result = compile_for(run, sweep, sample, sweep->name, optional);
    if (!optional)
        try_as_part(run, sweep, sample, result);
    if (!blames_varying_file(run, sample, &result->trial) &&
        !blames_varying_file(run, sample, &result->with_loans))
        map_set(run, &sweep->results, signature_of(run, sweep, sample, !optional), result);
    return result;
}

static void add_finding(Run *run, Sweep *sweep, Finding *finding, Str host)
{
    Str address = str_format(run, "%p", (void *)finding);
    StrList *hosts = map_get(&sweep->hosts, address);
    if (!hosts) {
        map_set(run, &sweep->hosts, address, hosts = NEW(run, StrList));
        vec_push(run, &sweep->found, finding);
    }
    if (host.len && !str_list_has(hosts, host))
        vec_push(run, hosts, host);
}

/* A key that it lacks and that no level of another kind gives; or nothing. */
static Str find_real_lack(const Sweep *sweep, const Sample *sample, const Result *result)
{
    FOR_EACH (key, &result->lacks)
        if (((const Supply *)map_get(&sweep->samples->supplies, *key))->kinds == (unsigned)sample->kind)
            return *key;
    return STR("");
}

static bool blames_same_place(const Trial *trial, const Finding *finding)
{
    FOR_EACH (each, &trial->findings)
        if (str_equal((*each)->file, finding->file) && (*each)->line == finding->line &&
            (*each)->column == finding->column)
            return true;
    return false;
}

static void judge(Run *run, Sweep *sweep, const Sample *sample, const Result *result)
{
    Str lack = find_real_lack(sweep, sample, result);
    bool is_excused = result->lacks.count && may_borrow(sample) &&
                      !(lack.len && samples_have_data(&sample->own, sweep->name));
    if (!str_list_has(&sweep->checked, sample->name))
        vec_push(run, &sweep->checked, sample->name);
    sweep->covers_given |= sample->kind == SAMPLE_GIVEN;
    if (result->whole.len)
        sweep->whole = result->whole;
    sweep->has_complete |= result->lacks.count == 0;
    if (result->lacks.count && !sweep->borrower)
        sweep->borrower = result;
    FOR_EACH (finding, &result->trial.findings)
        if (!is_excused || finding_list_has(&result->with_loans.findings, *finding))
            add_finding(run, sweep, *finding, sample->name);
    /* A lack hides the steps. A fault in them that the first borrower does not have comes of this one's data.
     */
    FOR_EACH (finding, &result->with_loans.findings)
        if (is_excused && !blames_same_place(&sweep->borrower->with_loans, *finding))
            add_finding(run, sweep, *finding, sample->name);
    if (!is_excused || !lack.len || sample->kind != SAMPLE_HOST)
        return;
    Error warning = {.message = text_format(run, "'%.*s' has no value, so the class '%.*s' cannot be applied",
                                            STR_ARG(lack), STR_ARG(sweep->name))};
    add_finding(run, sweep, report_note(sweep->report, run, &warning, false), sample->name);
}

/* Its values come from several levels together, so only with loans were all its steps seen. A lent value has
 * no place, and its lender has told of any fault in it. */
static void add_faults_behind_lacks(Run *run, Sweep *sweep)
{
    bool has_failed = has_error(&(Trial){.findings = sweep->found});
    FOR_EACH (finding, &sweep->borrower->with_loans.findings)
        if ((*finding)->file.len || !has_failed)
            add_finding(run, sweep, *finding, STR(""));
}

static Str some_of(Run *run, const StrList *names)
{
    StrList shown = {.items = names->items, .count = MIN_OF(names->count, (size_t)NAMES_SHOWN_MAX)};
    Str text = str_join(run, &shown, STR(", "));
    return shown.count == names->count
               ? text
               : str_format(run, "%s and %zu more", text.ptr, names->count - shown.count);
}

static void report_found(Run *run, const Sweep *sweep, Subject *subject, Finding *finding)
{
    const StrList *hosts = map_get(&sweep->hosts, str_format(run, "%p", (void *)finding));
    StrList spared = {0};
    if (hosts->count == 0 || (sweep->covers_given && hosts->count == sweep->checked.count)) {
        report_finding(sweep->report, subject, finding, (StrList){0}, STR(""));
        return;
    }
    bool is_usual = hosts->count > NAMES_SHOWN_MAX &&
                    sweep->checked.count - hosts->count <= NAMES_SHOWN_MAX && sweep->covers_given &&
                    str_equal(hosts->items[0], sweep->checked.items[0]);
    for (size_t i = 0; is_usual && i < sweep->checked.count; i++)
        if (!str_list_has(hosts, sweep->checked.items[i]))
            vec_push(run, &spared, sweep->checked.items[i]);
    report_finding(sweep->report, subject, finding, *hosts,
                   is_usual ? str_concat(run, STR("all but "), some_of(run, &spared)) : some_of(run, hosts));
}

int sweep_class(Report *report, const Samples *samples, Map *wholes, Job job, Str name,
                const Definition *optional)
{
    AUTO_RUN Run run = {0};
    Sweep sweep = {.report = report, .samples = samples, .wholes = wholes, .job = job, .name = name};
    Subject *subject = report_begin(report, name, true);
    map_set(&run, &sweep.depends_on, name, NULL);
    FOR_EACH (sample, &samples->all) {
        bool is_sites = map_has((*sample)->classes, name);
        if ((!is_sites && !optional) || ((*sample)->only.count && !str_list_has(&(*sample)->only, name)))
            continue;
        const Result *result = result_for(&run, &sweep, *sample, is_sites ? NULL : optional);
        if (result->trial.skipped.len == 0)
            judge(&run, &sweep, *sample, result);
        else if (sweep.skipped.len == 0)
            sweep.skipped = result->trial.skipped;
    }
    if (!sweep.has_complete && sweep.borrower)
        add_faults_behind_lacks(&run, &sweep);
    FOR_EACH (finding, &sweep.found)
        report_found(&run, &sweep, subject, *finding);
    if (sweep.checked.count == 0)
        subject->skipped = str_copy(report->run, sweep.skipped);
    subject->whole = sweep.whole;
    return report_end(report, subject);
}
