#: include is lazy about nothing and happens once
class a { notify { 'a': } include b }
class b { notify { 'b': } include a }
class c { notify { 'c': } }
include c, a, '::B', [Class['c']]
#: inheritance gives variables, defaults and the right to override
class base { $v = 'base' $w = 'base' File { mode => '0600' } file { '/a': owner => 'x', group => 'g' } }
class child inherits base {
  $w = 'child'
  File['/a'] { owner => 'y', group => undef }
  file { '/b': content => "${v} ${w} ${base::w} ${child::v}" }
}
include child
#: a child that is declared like a resource comes after its parent
class base ($p = 1) { notify { "base ${p}": } }
class child ($q = $base::p) inherits base { notify { "child ${q}": } }
class { 'child': tag => 'Marked' }
#: defaults follow the chain of includes, and variables do not
class outer { $v = 'outer' Exec { path => '/outer', timeout => 1 } include inner }
class inner { Exec { timeout => 2 } exec { "run ${v}": } }
$v = 'top'
Exec { cwd => '/top' }
include outer
#: a default counts only for what is declared after it, except in defined types
define d { file { "/d/${title}": } }
file { '/early': }
d { 'x': }
File { mode => '0644' }
file { '/late': ; '/unset': mode => undef }
#: data binds parameters, and null hides the levels below
class bound ($required, $hidden = 'default', $given = 'default', $plain = 'default', $rest = "${plain}!") {
  notify { 'values': message => [$required, $hidden, $given, $plain, $rest] }
}
class { 'bound': given => 'explicit', plain => undef }
#: stages pass to included classes
stage { 'pre': before => Stage['main'] }
stage { 'post': require => Stage['main'] }
class first { include helper notify { 'first': } }
class helper { notify { 'helper': } }
class last { }
class { 'first': stage => pre }
class { 'last': stage => 'post' }
#: contain and require
class a { contain b, c require d, c }
class b { } class c { contain b } class d { }
define e { require d contain c }
class { 'a': require => Notify['n'] }
e { 'e': }
notify { 'n': }
#: modules
include shop, shop::nested, shop::deep::beside, other
shop::item { 'top': name => 'named', parts => [1, [2, [3]]] }
notify { "${shop::double(2)} [${module_name}] ${title} ${name} ${shop::owner} ${environment}": }
#: defined types are evaluated last, generation by generation
define inner { notify { "inner ${title}": } }
define outer { inner { $title: } notify { "outer ${title}": } include late }
class late { notify { 'late': } }
outer { ['1', '2']: }
notify { 'top': }
#: metaparameters are variables of a defined type
define d { notify { $title: message => [$require, $tag, $noop, $name] } }
class k { d { 'in class': require => Notify['n'], tag => ['t1', 'a::b'], noop => true, loglevel => info } }
notify { 'n': }
d { 'at top': require => [Notify['n']], tag => 't2', noop => true, loglevel => info }
include k
#: a node by name
node 'other', 'controller-0' { $where = 'node' include c notify { 'in node': } }
node default { notify { 'default': } }
class c { notify { "c sees ${where}": } }
$where = 'top'
#: a node by pattern
node /^control+er-(\d)$/ { notify { "number ${1}": } }
node default { }
#: the default node
node 'other' { }
node default { notify { $title: } }
#: return leaves a class
class c { notify { 'before': } if true { return() } notify { 'after': } }
define d { [1].each |$x| { return() } notify { 'never': } }
include c
d { 'd': }
#: variables from a class
class c ($a = 1) { $b = 2 }
include c
[$a, $b] = Class['c']
notify { "${a} ${b} ${Class['c']['a']}": }
#: tags
class a::b { tag 'Extra', 'x::y' notify { 'Mixed.Case': } include c notify { "t ${tagged('extra')} ${tagged('no')}": } }
class c { notify { 'not a tag': tag => [one, ['two']] } }
include a::b
notify { "top ${tagged('c')}": }
#! an unknown class
include nowhere
#! a class declared twice
class c { } include c class { 'c': }
#! a missing parameter
class c ($p) { } include c
#! a missing parameter that may be undef
class c (Optional[String] $p) { } include c
#! a parameter of the wrong type
class { 'shop': port => 0 }
#! an unknown parameter
class c { } class { 'c': p => 1 }
#! a default that looks ahead
class c ($a = $b, $b = 1) { } include c
#! an unknown stage
class c { } class { 'c': stage => 'nowhere' }
#! a stage on a plain resource
notify { 'n': stage => main }
#! no matching node
node 'other' { }
#! a class defined twice
class c { } class c { }
#! a defined type is no class
include shop::item
#! endless defined types
define d { d { "x${title.length}${fqdn_rand(1000000, $title)}": } d { 'again': } } d { 'a': }
#! a parameter cannot be assigned
class c ($p = 1) { $p = 2 } include c
#: a parent that includes its child
class a { $x=1 include b } class b inherits a { notify {"b ${x}":} } include a
#: a class with a name attribute
class a { notify {"${name} ${title}":} } class {'a': name => 'Other'}
#: a parameter named like a metaparameter
define d($require = undef, $tag='foo', $before=[]) { notify {$title: } } d {'a':} d{'b':} notify{'z':} D['a'] -> Notify['z']
#! such a parameter without a default
define d($require) { } d {'a': require => []}
#: defined sees later parameters
class a($p = defined('$q'), $q = 1) { } include a
#: a node passes variables and defaults to defined types
node default { $v = 1 d {'x':} Notify { message => 'n' } } define d { notify {"${v} ${::v}":} }
#: a stage passes through a defined type
stage {'s':} class c {} define d { include c } class k { d {'x':} } class {'k': stage => s}
#: a class named settings is evaluated first
notify { "top ${settings::mine}": }
class settings { $mine = 1 notify { 'settings': } include other }
class config { contain settings }
include config

#: Optional and Variant without arguments take any value by name
type Loose = Optional
class loose (Optional $a = 'd', Variant $b = 1, Array[Optional] $c = [1], Hash[String, Optional] $d = { k => 2 },
  Struct[{ k => Variant }] $e = { k => 3 }, Loose $f = 4) { }
define slack (Optional $port = undef) { }
include loose
slack { 'a': port => 80 }
notify { inline_epp('<%- | Optional $x | -%><%= $x %>', { x => 'given' }): }

#! Optional without arguments takes only undef by position
function strict(Optional $x) { }
strict(1)

#! a container of Optional is still a container
class loose (Array[Optional] $a = 'd') { }
include loose
