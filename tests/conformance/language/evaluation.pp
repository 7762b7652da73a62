#: arithmetic
notify { 'n': message => [
  7 / 2, -7 / 2, 7 / -2, -7 % 3, 7 % -3, 7 / 2.0, 1 << 62, -1 << 63, -8 >> 1, 8 >> -1, 1 >> 64, -1 >> 99, 0 << 99,
  '0x10' + '010', -'3', 1.5 * 2, 9223372036854775807 - 1,
  [1] + [2] + 3 + { a => 1 }, [1, 1.0, 'a', 'A', [2]] - [1, 'a', [2]], [1] << [2], [[a, 1]] - { a => 1 },
  { a => 1 } + [b, 2] + [[c, 3]] + { a => 0 }, { a => 1, b => 2, c => 3 } - a - [b] - { d => 1 },
] }
#: times
$t = Timestamp('2020-01-01T00:00:00Z')
notify { 'n': message => [$t + 1, 1.5 + $t, $t - Timespan(60), ($t + 5) - $t, Timespan(3) * 2, Timespan(3) / 2,
  Timespan(3) / Timespan(2), 10 - Timespan(1), -Timespan(1), Timespan(1) + $t].map |$v| { String($v, '%s') }.length }
#: access
$s = 'héllo' $a = [0, 1, 2, 3] $h = { a => 1, b => undef, [1] => 2 }
notify { 'n': message => [
  $s[1], $s[-1], $s[9], $s[-9], $s[1, 2], $s[1, -2], $s[-7, 3], $s[3, -4], $s[5, 1],
  $a[-1], $a[4], $a[-5], $a[1, 9], $a[-6, 3], $a[2, -1], $a[9, 1], $a[[1, 2]], $a['1'], $a[*[1, 1]],
  $h[a], $h[a, b, c], $h[[1]], $h['A'],
] }
#: match variables last as long as their conditional
if 'ab' =~ /(a)(x)?/ {
  if 'cd' =~ /(c)/ { notify { "inner ${1}": } }
  if 'no' =~ /(z)/ { } else { notify { "kept ${1}": } }
  [1].each |$x| { notify { "lambda ${1}": } $m = 'q' =~ /(q)/ }
  notify { "outer ${0} ${1} [${2}] [${9}]": }
}
notify { "after [${1}]": }
$picked = 'key=value' ? { /^(\w+)=(\w+)$/ => $2, default => 'none' }
case 'B' { default: { $c = 'default' } *['a', 'b']: { $c = 'splat' } }
case [1, 'x'] { [Integer, default]: { $d = 'array' } }
notify { "${picked} ${c} ${d}": }
#: lambdas
$x = 'outer'
notify { 'n': message => [
  [1, 2, 3].map |$x| { if $x == 2 { next('two') } $y = $x * 2 $y },
  [1, 2, 3].map |$x| { if $x == 2 { break() } $x },
  [[1, 2], [3]].map |$row| { $row.map |$x| { with($x) |$y| { if $y == 2 { break() } $y } } },
  with(1) |$a, $b = $a + 1, *$rest| { [$a, $b, $rest] },
  with(1, 2, 3) |Integer *$all| { $all },
  call('map', [1]) |$v| { $v + 1 },
  $x,
] }
#: functions written in Puppet
$top = 'top'
function fib(Integer $n) >> Integer { if $n < 2 { return($n) } fib($n - 1) + fib($n - 2) }
function first_even(*$all) { $all.each |$n| { if $n % 2 == 0 { return($n) } } 'none' }
function sees() { [$top, defined('$local')] }
class c { $local = 1 notify { 'n': message => [fib(10), first_even(1, 4, 6), first_even(), sees()] } }
include c
#: assignments
[$a, [$b, $c]] = [1, [2, 3]]
[$d, $e] = { e => 5, d => 4, f => 6 }
$f = $g = [*[1, 2], *undef, *{ a => 1 }, *3]
notify { 'n': message => [$a, $b, $c, $d, $e, $f, $g, $unknown, $no::where] }
#: templates and files
$top = 'top'
class c {
  $local = 'local'
  include shop::params
  notify { 'n': message => [
    epp('shop/hello', { who => 'you', mark => undef }), template('shop/hello.erb', 'shop/hello.erb'),
    inline_epp('<%= $local %> <%= $x %><% [1, 2].each |$i| { %> <%= $i %><% } %>', { x => [1] }),
    inline_template('<%= @local %>', '<%= scope.call_function("join", [["a", "b"]]) %>'),
    file('shop/none', 'shop/lines.txt'), find_file('shop/none'),
    binary_file('shop/lines.txt'), module_directory('none', 'shop') =~ /shop$/, generate('/bin/echo', 'a b', 1),
  ] }
  file { '/s': content => inline_epp('a<%= Sensitive("hunter22") %>') }
}
include c
#: lookups
$who = 'you'
notify { 'n': message => [
  lookup('list'), lookup('list', Array, 'unique'), lookup('table', { merge => 'deep' }), lookup('table.nested.x'),
  lookup('nothing'), lookup('none', undef, undef, 'default'), lookup(['none', 'greeting']), lookup('shop::port'),
  lookup('none') |$key| { "no ${key}" }, lookup({ name => 'list', override => { list => 1 } }),
  lookup('none', { default_values_hash => { none => 2 }, default_value => 3 }), lookup('none', { default_value => undef }),
  hiera('none', 4), hiera_array('list'), hiera_hash('table'),
] }
hiera_include('classes')
#: facts
notify { 'n': message => [
  $facts['os']['family'], $::facts['osfamily', 'none', 'hostname'], $facts.dig('os', 'release', 'major'), $::osfamily,
  'os' in $facts, 'OS' in $facts, 'none' in $facts, $facts.length > 9, $trusted['certname'], $trusted['authenticated'],
  $server_facts, $settings::strict_variables,
  fqdn_rand(1), fqdn_rand(60), fqdn_rand(60, 'seed'), fqdn_rand('1000', 7), fqdn_rand(99999999999, 'x', true),
] }
#! overflow
$x = 9223372036854775807 + 1
#! overflow by shifting
$x = 1 << 63
#! division by zero
$x = 1 / 0
#! an infinite result
$x = 1.0 / 0
#! the remainder of a float
$x = 1.5 % 1
#! adding text
$x = 'a' + 'b'
#! indexing undef
$x = undef $y = $x[0]
#! reassignment
$x = 1 $x = 2
#! reassigning a fact
$osfamily = 'mine'
#! assigning to facts
class c { $facts = 1 } include c
#! too few values
[$a, $b] = [1]
#! a selector with no match
$x = 1 ? { 2 => 3 }
#! an unknown function
$x = nothing(1)
#! a wrong argument
$x = shop::double('a')
#! too many arguments
$x = shop::double(1, 2)
#! a wrong return type
function f() >> String { 1 } $x = f()
#! endless recursion
function f() { f() } $x = f()
#! a stray break
class c { break() } include c
#! a stray return
return(1)
#! a missing key
$x = lookup('none')
#! a key of the wrong type
$x = lookup('list', String)
#! a missing template
$x = epp('shop/none.epp')
#! a template's missing argument
$x = epp('shop/hello.epp')
#! a template's unknown argument
$x = epp('shop/hello.epp', { who => 'a', other => 1 })
#! a failing generator
$x = generate('/bin/false')
#: a function of the manifest hides a core one
function upcase($x) { 'mine' } notify {upcase('a'):}
#: a template may declare resources
class a { $x = inline_epp('<% notify {"in": } %>') } include a
#: break rises through a function
function f() { break() } [1,2].each |$x| { f() notify {"${x}":} }
#: a class sees the lambda of the top scope
class a { notify {"${x} ${::x}":} } [1].each |$x| { include a }
#? a Deferred stays in the catalog, whatever the parameter's type
define d(String $x) { notify {a: message => $x} } d {a: x => Deferred('join', [[1]])}
#? how a template prints references and objects
define d($given) { $own = [$given, File['/a'], Deferred('f', [1])] notify {inline_template('<%= @own.join %>'):} }
notify {b:} d {a: given => Notify[b]}
#: a template requires one part of a library
notify {inline_template('<% require "uri/generic" %><%= URI.parse("http://a/b").host %>'):}
#: a template finds a module's template
$code = 'File.basename(Puppet::Parser::Files.find_template("shop/hello.erb", scope.compiler.environment))'
notify {inline_template("<%= ${code} %>"):}
#: a module's type has an attribute named default
shop_policy {gold: default => true}
#: Ruby asks which functions there are
$code = @(END)
  <%= %w[create_resources sprintf missing].map { |name| Puppet::Parser::Functions.function(name) || 'none' } %>
  <%= %w[shop::double missing].map { |name| scope.compiler.loaders.private_environment_loader.load(:function, name).nil? } %>
  END
notify {a: message => inline_template($code)}

#: versions and URIs in a catalog
define release (SemVer['1.x'] $version, SemVerRange $needs, URI[{ scheme => https }] $source) { }
release { 'a': version => SemVer('1.2.3+b'), needs => SemVerRange('>= 2'),
  source => URI('https://example.test/a') }

#: versions and URIs in Ruby
$version = SemVer('1.2.3-rc.1')
$range = SemVerRange('~1.2')
$uri = URI('https://example.test:8443/a?b')
notify { 'to Ruby': message => inline_template(@(END)) }
  <%= [@version.major, @version.prerelease, @version.stable?, @version.next(:minor).to_s, @version < @version.to_stable,
       @range.to_s, @range.inspect, @range.include?(@version), @range === SemanticPuppet::Version.parse('1.2.9'),
       @range == SemanticPuppet::VersionRange.parse('1.2.x'), SemanticPuppet::Version.valid?('1.2'), @uri.port,
       (SemanticPuppet::Version.parse('x') rescue $!.class.name)].join(' ') %>
  | END
notify { 'and back': message => inline_template(@(END)) }
  <%= scope.call_function('new', [scope.call_function('type', ['', 'generalized']), [@version, @range, @uri]]) %>
  | END
