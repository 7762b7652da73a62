/* Lets a module's Ruby see a scope, and call back into the evaluator. */
#pragma once

#include "catalog/eval/scope.h"
#include "lang/function.h"
#include "ruby/ruby.h"

RubyScope ruby_bridge_scope(Scope *scope, SourcePos pos);
int ruby_bridge_call(Run *run, Scope *scope, Str name, const Call *call, Value *ret_value);
