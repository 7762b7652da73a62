/* Tells from a Ruby file's text which facts it may define, so that the others need not be loaded. */
#pragma once

#include "base/run.h"

typedef struct FactScan {
    StrList names;    /* In lower case. */
    StrList prefixes; /* Of names that are computed. The empty one stands for any name. */
    bool weighted;    /* One of them may outweigh a core fact. */
} FactScan;

FactScan fact_scan(Run *run, Str text);
bool fact_scan_may_define(const FactScan *scan, Str name);
