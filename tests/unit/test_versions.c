/* The versions of gems, Python packages and RPMs. */
#include "types/package/versions.h"
#include "unit.h"

/* Versions from the lowest up. Those that `=` joins are the same. */
static void assert_ascending(const VersionScheme *scheme, const char *text)
{
    AUTO_RUN Run run = {0};
    StrList steps = str_split(&run, str_from(text), STR(" "));
    FOR_EACH (low, &steps) {
        StrList same = str_split(&run, *low, STR("="));
        for (const Str *high = low; high < steps.items + steps.count; high++) {
            Str a = same.items[same.count - 1], b = str_split(&run, *high, STR("=")).items[0];
            int order = scheme->compare(&run, a, b);
            if (high == low ? order != 0 : order >= 0 || scheme->compare(&run, b, a) < 0)
                fail_msg("%.*s against %.*s gives %d", STR_ARG(a), STR_ARG(b), order);
        }
    }
}

static void test_order(UNUSED void **state)
{
    assert_ascending(&gem_versions,
                     "0.9 1.a=1.0.0.a 1.0.a.2 1.0.b1=1.b.1 1.0-1=1.0.pre.1 1=1.0.0 1.0.1 1.9 1.10 "
                     "99999999999999999998 99999999999999999999");
    assert_ascending(&python_versions,
                     "old 1.0.dev1 1.0a1.dev1 1.0a1=1.0-ALPHA.1 1.0a1.post1 1.0b2 1.0rc1=1c1 "
                     "1=v1.0.0 1.0+a 1.0+a.1 1.0+2 1.0.post1.dev1 1.0.post1=1.0-1 1.9 1.10 1!0.1");
    assert_ascending(&rpm_versions,
                     "0:1~rc1 0:1=0:01 0:1^git 0:1a 0:1.0=0:1_0 0:1.9-2 0:1.9-10 0:1.10 1:0.1");
}

static void test_ranges(UNUSED void **state)
{
    static const struct {
        const VersionScheme *scheme;
        const char *version, *wanted;
        int fits;
    } cases[] = {
        {&gem_versions, "1.9", "~> 1.2", 1},
        {&gem_versions, "2.0.a", "~> 1.2", 0},
        {&gem_versions, "1.3", "~>1.2.0", 0},
        {&gem_versions, "1.5", "~> 1", 1},
        {&gem_versions, "1.5", ">= 1, != 1.5", 0},
        {&gem_versions, "2", ">1 <=2", 1},
        {&gem_versions, "1", "1.*", -1},
        {&gem_versions, "1", ">=", -1},
        {&gem_versions, "1", ",", -1},
        {&gem_versions, "1", "= -1", -1},
        {&python_versions, "1.0+cpu", "==1", 1},
        {&python_versions, "1.0", "1.0+cpu", 0},
        {&python_versions, "1", "1.*", 1},
        {&python_versions, "10.1", "1.*", 0},
        {&python_versions, "1.4", "~=1.2,!=1.3.*", 1},
        {&python_versions, "1", ">1.*", -1},
        {&rpm_versions, "2:1.2-3.el9", "1.2", 1},
        {&rpm_versions, "2:1.2-3.el9", "1:1.2", 0},
        {&rpm_versions, "1.2-3.el9", "1.2-3", 0},
        {&rpm_versions, "2:1.2-3.el9", "1.2-3*", 1},
    };
    AUTO_RUN Run run = {0};
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        if (version_is_within(&run, cases[i].scheme, cases[i].version, cases[i].wanted) != cases[i].fits)
            fail_msg("%s within '%s' is not %d", cases[i].version, cases[i].wanted, cases[i].fits);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_order), cmocka_unit_test(test_ranges)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
