/* Every setting of Puppet 5.5, 7 and 8, and what the agent makes of it. puppet_conf.h has a run's values. */
#pragma once

#include "lang/value.h"

typedef enum PuppetSettingKind {
    PUPPET_SETTING_TEXT,
    PUPPET_SETTING_BOOLEAN,
    PUPPET_SETTING_INTEGER,
    PUPPET_SETTING_DURATION, /* Its value is whole seconds, or the text "unlimited". */
    PUPPET_SETTING_LIST,     /* Written with commas. Its value is an array. */
    PUPPET_SETTING_PATH,
    PUPPET_SETTING_PATHS, /* Text, with colons between them. */
} PuppetSettingKind;

typedef enum PuppetSettingUse {
    PUPPET_SETTING_HONOURED,
    PUPPET_SETTING_IDLE,      /* It has no effect here, and none on what Puppet would apply. */
    PUPPET_SETTING_WARNED_OF, /* The same, but somebody may be waiting for its effect. */
    PUPPET_SETTING_REFUSED,   /* Unless it has its default. */
} PuppetSettingUse;

typedef enum PuppetSettingFlags {
    PUPPET_SETTING_FOR_MANIFESTS = 1 << 0, /* In puppet.conf it does not bind a run of classes alone. */
    PUPPET_SETTING_CHOOSES_DATA = 1 << 1,  /* As an option it is a part of the run's origin. */
    PUPPET_SETTING_IS_SECRET = 1 << 2,
    PUPPET_SETTING_HOLDS_BACK = 1 << 3, /* A run that missed it could change more than the site wants. */
} PuppetSettingFlags;

typedef struct PuppetSetting {
    const char *name;
    PuppetSettingKind kind;
    const char *usual; /* As puppet.conf would have it; NULL for undef. Ask puppet_setting_default. */
    PuppetSettingUse use;
    unsigned flags;
    const char *choices;  /* All its values, with blanks between them; or NULL. */
    const char *versions; /* The same for the versions that have it; NULL for all. Any of them accepts it. */
} PuppetSetting;

extern const PuppetSetting puppet_settings[];
extern const size_t puppet_settings_count;

/* NULL if no version has it. */
const PuppetSetting *puppet_setting_find(Str name);
/* Whether there is one of that name, with PUPPET_SETTING_HOLDS_BACK. */
bool puppet_setting_holds_back(Str name);
/* These three go by the run's dialect. */
const char *puppet_setting_default(const Run *run, const PuppetSetting *setting);
bool puppet_setting_exists(const Run *run, const PuppetSetting *setting);
/* Whether Puppet stops at a value that puppet_setting_read refuses. */
bool puppet_setting_is_checked(const Run *run, const PuppetSetting *setting);
/* The value that this text stands for, once its references are filled in. */
int puppet_setting_read(Run *run, const PuppetSetting *setting, Str text, Value *ret_value);
