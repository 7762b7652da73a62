/* Processors, memory, the firmware's description of the machine, and what it runs under. */
#include "base/dialect.h"
#include "base/io.h"
#include "facts/core.h"

#include <sys/utsname.h>
#ifdef __x86_64__
#include <cpuid.h>
#endif

#define DMI_FOLDER "/sys/class/dmi/id"
#define MHZ_PER_GHZ 1000
#define CPUID_HYPERVISOR_BIT (1U << 31)
#define CPUID_HYPERVISOR_LEAF 0x40000000

static Value speed_text(Run *run, int64_t megahertz)
{
    if (megahertz >= MHZ_PER_GHZ)
        return value_string(str_format(run, "%.2f GHz", (double)megahertz / MHZ_PER_GHZ));
    return megahertz > 0 ? value_string(str_format(run, "%.2f MHz", (double)megahertz)) : UNDEF;
}

/* What `uname -p` prints, which on Debian itself is "unknown". */
static Value instruction_set(Run *run)
{
    struct utsname *system = NEW(run, struct utsname);
    uname(system);
    bool is_debian = str_is(fact_field(fact_read(run, "/etc/os-release"), "ID", '='), "debian");
    return value_text(is_debian ? "unknown" : system->machine);
}

/* The instruction set, and the levels of x86-64 whose features the processor has. */
static Value extensions(Run *run, Value isa, Str flags)
{
    static const char *const levels[] = {
        "cmov cx8 fpu fxsr lm mmx syscall sse2", "cx16 lahf_lm popcnt sse4_1 sse4_2 ssse3",
        "abm avx avx2 bmi1 bmi2 f16c fma movbe xsave", "avx512f avx512bw avx512cd avx512dq avx512vl"};
    StrList present = str_split(run, flags, STR(" "));
    Array *names = NEW(run, Array);
    vec_push(run, names, isa);
    for (size_t i = 0; i < COUNT_OF(levels); i++) {
        bool has_all = str_is(isa.string, "x86_64");
        for (Str rest = str_from(levels[i]), flag; has_all && str_next_word(&rest, &flag);)
            has_all = str_list_has(&present, flag);
        if (has_all)
            vec_push(run, names, value_string(str_format(run, "x86_64-v%zu", i + 1)));
    }
    return value_array(names);
}

void facts_resolve_processors(const Gathering *gathering)
{
    Run *run = gathering->run;
    Hash *facts = gathering->facts;
    Array *models = NEW(run, Array);
    Map packages = {0}, cores = {0};
    int64_t count = 0, megahertz = 0;
    StrList blocks = str_split(run, fact_read(run, "/proc/cpuinfo"), STR("\n\n"));
    FOR_EACH (block, &blocks) {
        Str number = fact_field(*block, "processor", ':'), model = fact_field(*block, "model name", ':');
        if (number.len == 0)
            continue;
        const char *topology =
            text_format(run, "/sys/devices/system/cpu/cpu%d/topology", (int)fact_number(number));
        map_set(run, &packages, fact_read(run, "%s/physical_package_id", topology), NULL);
        Str siblings = fact_read(run, "%s/thread_siblings_list", topology);
        map_set(run, &cores, siblings.len > 0 ? siblings : number, NULL);
        fact_set(run, facts, text_format(run, "processor%zu", models->count), NULL, fact_text(model));
        if (model.len > 0)
            vec_push(run, models, value_string(model));
        megahertz = fact_number(fact_field(*block, "cpu MHz", ':'));
        count++;
    }
    if (cores.count == 0 || packages.count == 0)
        return;
    bool in_detail = dialect_has(run, DIALECT_FACTS_OF_FACTER_4);
    if (in_detail)
        fact_set(run, facts, "processors.cores", NULL,
                 value_integer((int64_t)(cores.count / packages.count)));
    fact_set(run, facts, "processors.count", "processorcount", value_integer(count));
    if (dialect_has(run, DIALECT_FACTS_OF_LINKS))
        fact_set(run, facts, "processors.extensions", NULL,
                 extensions(run, instruction_set(run), fact_field(blocks.items[0], "flags", ':')));
    fact_set(run, facts, "processors.isa", "hardwareisa", instruction_set(run));
    fact_set(run, facts, "processors.models", NULL, value_array(models));
    fact_set(run, facts, "processors.physicalcount", "physicalprocessorcount",
             value_integer((int64_t)packages.count));
    fact_set(run, facts, "processors.speed", NULL, speed_text(run, megahertz));
    if (in_detail)
        fact_set(run, facts, "processors.threads", NULL, value_integer(count / (int64_t)cores.count));
}

static void set_memory(const Gathering *gathering, const char *kind, const char *legacy, Str total_text,
                       Str free_text)
{
    Run *run = gathering->run;
    Hash *facts = gathering->facts;
    int64_t total = fact_number(total_text) * (int64_t)KIB, available = fact_number(free_text) * (int64_t)KIB;
    if (total == 0)
        return;
    fact_set_size(run, facts, text_format(run, "memory.%s.available", kind),
                  text_format(run, "%sfree", legacy), available);
    fact_set(run, facts, text_format(run, "memory.%s.capacity", kind), NULL,
             value_string(str_format(run, "%.2f%%", 100 * (double)(total - available) / (double)total)));
    fact_set_size(run, facts, text_format(run, "memory.%s.total", kind), text_format(run, "%ssize", legacy),
                  total);
    fact_set_size(run, facts, text_format(run, "memory.%s.used", kind), NULL, total - available);
    fact_set(run, facts, text_format(run, "%sfree_mb", legacy), NULL, value_float((double)available / MIB));
    fact_set(run, facts, text_format(run, "%ssize_mb", legacy), NULL, value_float((double)total / MIB));
}

void facts_resolve_memory(const Gathering *gathering)
{
    Str info = fact_read(gathering->run, "/proc/meminfo");
    set_memory(gathering, "swap", "swap", fact_field(info, "SwapTotal", ':'),
               fact_field(info, "SwapFree", ':'));
    set_memory(gathering, "system", "memory", fact_field(info, "MemTotal", ':'),
               fact_field(info, "MemAvailable", ':'));
}

static Value chassis_type(Run *run)
{
    /* By SMBIOS's numbers, from 1. The second is "unknown". */
    StrList names =
        str_split(run,
                  STR("Other,,Desktop,Low Profile Desktop,Pizza Box,Mini Tower,Tower,Portable,Laptop,"
                      "Notebook,Hand Held,Docking Station,All in One,Sub Notebook,Space-Saving,Lunch "
                      "Box,Main System Chassis,"
                      "Expansion Chassis,SubChassis,Bus Expansion Chassis,Peripheral Chassis,Storage "
                      "Chassis,Rack Mount Chassis,"
                      "Sealed-Case PC,Multi-system,CompactPCI,AdvancedTCA,Blade,Blade "
                      "Enclosure,Tablet,Convertible,Detachable"),
                  STR(","));
    size_t number = (size_t)fact_number(fact_read(run, DMI_FOLDER "/chassis_type"));
    return number >= 1 && number <= names.count ? fact_text(names.items[number - 1]) : UNDEF;
}

void facts_resolve_dmi(const Gathering *gathering)
{
    static const struct {
        const char *file, *path, *legacy;
    } fields[] = {
        {"bios_date", "dmi.bios.release_date", "bios_release_date"},
        {"bios_vendor", "dmi.bios.vendor", "bios_vendor"},
        {"bios_version", "dmi.bios.version", "bios_version"},
        {"board_asset_tag", "dmi.board.asset_tag", "boardassettag"},
        {"board_vendor", "dmi.board.manufacturer", "boardmanufacturer"},
        {"board_name", "dmi.board.product", "boardproductname"},
        {"board_serial", "dmi.board.serial_number", "boardserialnumber"},
        {"chassis_asset_tag", "dmi.chassis.asset_tag", "chassisassettag"},
        {"sys_vendor", "dmi.manufacturer", "manufacturer"},
        {"product_name", "dmi.product.name", "productname"},
        {"product_serial", "dmi.product.serial_number", "serialnumber"},
        {"product_uuid", "dmi.product.uuid", "uuid"},
    };
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        fact_set(gathering->run, gathering->facts, fields[i].path, fields[i].legacy,
                 fact_text(fact_read(gathering->run, DMI_FOLDER "/%s", fields[i].file)));
    fact_set(gathering->run, gathering->facts, "dmi.chassis.type", "chassistype",
             chassis_type(gathering->run));
}

typedef struct Sign {
    const char *text, *name;
} Sign;

/* The table ends with {0}. NULL if the text holds none of its signs. */
static const char *match_sign(Str text, const Sign *signs)
{
    while (signs->text && !str_contains(text, str_from(signs->text)))
        signs++;
    return signs->name;
}

static const char *container_name(Run *run)
{
    static const Sign signs[] = {{"docker/", "docker"},
                                 {"/lxc/", "lxc"},
                                 {"container=lxc", "lxc"},
                                 {"container=podman", "podman"},
                                 {"container=systemd-nspawn", "systemd_nspawn"},
                                 {0}};
    return match_sign(str_concat(run, fact_read(run, "/proc/1/cgroup"), fact_read(run, "/proc/1/environ")),
                      signs);
}

static const char *hypervisor_by_firmware(Run *run)
{
    static const Sign signs[] = {{"Google", "gce"},
                                 {"VMware", "vmware"},
                                 {"VirtualBox", "virtualbox"},
                                 {"Parallels", "parallels"},
                                 {"KVM", "kvm"},
                                 {"Amazon EC2", "kvm"},
                                 {"Virtual Machine", "hyperv"},
                                 {"HVM domU", "xenhvm"},
                                 {"BHYVE", "bhyve"},
                                 {"QEMU", "kvm"},
                                 {0}};
    Str product = fact_read(run, DMI_FOLDER "/product_name");
    return match_sign(str_concat(run, product, fact_read(run, DMI_FOLDER "/sys_vendor")), signs);
}

static const char *hypervisor_by_processor(void)
{
#ifdef __x86_64__
    static const Sign signs[] = {{"KVM", "kvm"},
                                 {"TCG", "qemu"},
                                 {"VMware", "vmware"},
                                 {"Microsoft Hv", "hyperv"},
                                 {"Xen", "xenhvm"},
                                 {"bhyve", "bhyve"},
                                 {0}};
    unsigned leaf, vendor[3];
    __cpuid(1, leaf, vendor[0], vendor[1], vendor[2]);
    if (vendor[1] & CPUID_HYPERVISOR_BIT) {
        __cpuid(CPUID_HYPERVISOR_LEAF, leaf, vendor[0], vendor[1], vendor[2]);
        return match_sign((Str){(const char *)vendor, sizeof vendor}, signs);
    }
#endif
    return NULL;
}

void facts_resolve_virtual(const Gathering *gathering)
{
    Run *run = gathering->run;
    const char *name = container_name(run);
    if (!name)
        name = hypervisor_by_firmware(run);
    /* Facter asks the processor only through virt-what, and manifests must take the same branch. */
    if (!name && io_exists("/usr/sbin/virt-what"))
        name = hypervisor_by_processor();
    fact_set(run, gathering->facts, "virtual", NULL, value_text(name ? name : "physical"));
    fact_set(run, gathering->facts, "is_virtual", NULL, value_boolean(name != NULL));
}
