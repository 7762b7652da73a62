/* One conversion of Ruby's sprintf, which String() formats are built on too. */
#pragma once

#include "lang/format.h"

typedef struct Conversion {
    bool left, plus, space, alternative, zero;
    int width;
    int precision; /* -1 for none. */
    char letter;
} Conversion;

/* False if the character is no flag. */
bool conversion_set_flag(Conversion *conversion, char flag);
/* Takes digits off *rest. With none, it gives 0. */
int conversion_take_number(Run *run, Str *rest, int *ret_number);
int conversion_apply(Buf *out, Conversion conversion, Value value);
/* Text cut to the precision and padded to the width, in characters. */
void conversion_add_text(Buf *out, Conversion conversion, Str text);
