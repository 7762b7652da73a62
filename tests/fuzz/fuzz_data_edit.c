/* Edits of YAML and JSON. The input is a line with a dotted key, a line with a value in YAML, and the file.
 * What is set reads back, and setting it again or removing it twice changes nothing more. */
#include "yaml/edit/edit.h"
#include "yaml/edit/meaning.h"
#include "yaml/yaml.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static const Source source = {.path = "file"};

static void check(Run *run, Str text, const DataKey *key, const Value *value)
{
    DataEdit edit, again;
    Value found;
    if (data_edit(run, &source, text, key, value, &edit) < 0) {
        error_take(run);
        return;
    }
    if (edit.changes == str_equal(text, edit.text) ||
        data_edit(run, &source, edit.text, key, value, &again) < 0 || again.changes ||
        data_get(run, &source, edit.text, key, &found) != (value != NULL) ||
        (value && !meaning_equal(run, found, *value)))
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_RUN Run run = {0};
    Str text = {(const char *)data, size}, dotted, written;
    str_cut(text, STR("\n"), &dotted, &text);
    str_cut(text, STR("\n"), &written, &text);
    data_key_unpack(&run, dotted);
    const YamlNode *wish;
    bool is_yaml = yaml_read(&run, &(Source){.path = "value", .text = written}, NULL, &wish) == 0;
    for (DataFormat format = DATA_YAML; format <= DATA_JSON; format++) {
        DataKey key;
        Value value;
        if (data_key_parse(&run, format, value_string(dotted), &key) < 0)
            return 0;
        check(&run, text, &key, NULL);
        if (meaning_of_wish(&run, format, is_yaml ? wish->value : value_string(written), &value) == 0)
            check(&run, text, &key, &value);
    }
    return 0;
}
