/* The facts in modules' lib/facter folders. A fact loads only the files that may define it. */
#pragma once

#include "facts/facts.h"
#include "ruby/ruby.h"

CustomFacts custom_facts_of(RubyHelper *ruby);
