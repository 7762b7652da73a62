#: bodies, default bodies and splats
$shared = { 'owner' => 'ops', 'group' => undef }
file {
  default: mode => '0600', owner => 'root';
  ['/a', ['/b']]: * => $shared;
  '/c': mode => '0644';
  []: ;
}
Resource['notify'] { 'typed': }
File { '/capital': }
#: titles, namevars and aliases
file { '/dir/': ; 'named': path => '/x', alias => 'nick' ; 'by name': name => '/y' ; '/same': path => '/same' }
exec { 'one': command => '/bin/true' ; 'two': command => '/bin/true' ; '/bin/false': command => '/bin/false' }
package { 'p': name => 'q' ; 'gem': name => 'q', provider => 'gem' }
notify { 'n': require => [File['/dir'], File['/x'], File['nick'], 'File[named]', Package['q'], undef, [Exec['one']]] }
#: arrows
class c { } include c
notify { ['a', 'b', 'c', 'd']: }
notify { 'e': before => Notify['d'] }
Notify['a'] -> Notify['b', 'c'] ~> Class['c'] -> [] -> notify { 'f': }
Notify['d'] <- Notify['e'] <~ 'Notify[a]'
if true { Notify['b'] } else { Notify['c'] } -> Notify['d']
#: an arrow adds to an array that two resources share
notify { ['a', 'b']: before => [Notify['c']] }
notify { ['c', 'd']: }
Notify['a'] -> Notify['d']
#: virtual resources
define d { notify { "in ${title}": } }
realize(Notify['early'], [D['one']])
@notify { 'early': ; 'never': ; 'tagged': tag => 'pick' ; 'said': message => ['x', 'Y'] }
@d { ['one', 'two']: }
Notify <| tag == 'PICK' or (message == 'y' and title != 'never') |>
#: collectors see the tags of containers, and what defined types declare
define d { @notify { "from ${title}": } }
class c { d { 'x': } @notify { 'direct': } }
@notify { 'outside': }
Notify <| tag == c |> { message => 'collected' }
include c
#: an empty collector passes a chain on
notify { ['a', 'b']: }
Notify['a'] -> File <| |> -> Exec <| |> ~> Notify['b']
Notify <| title == 'b' |> -> Service <| |>
#: collectors override and append
class c { file { '/a': mode => '0600', require => Notify['a'] ; '/b': } }
notify { ['a', 'b']: }
include c
File { owner => 'from default' }
File <| |> { mode => '0644', require +> Notify['b'] }
#: overrides before and after the declaration
File['/a'] { mode => '0600' }
File { owner => 'default' }
file { ['/a', '/b']: }
File['/a', '/b'] { group => 'g', owner => 'other' }
#: an override reaches a defined resource before it is evaluated
define d ($p = 'default') { notify { "${title} ${p}": } }
d { ['a', 'b']: }
D['a'] { p => 'overridden' }
D <| title == 'b' |> { p => 'collected' }
#: reading attributes
File { group => 'g' }
file { '/a': mode => '0600' }
notify { 'n': message => [File['/a']['mode'], File['/a']['mode', 'group', 'owner'], Resource[File, '/a'], File[[]]] }
#: create_resources
class c ($p) { } define d ($p = 1) { }
create_resources('file', { '/a' => { mode => '0600' }, '/b' => { owner => undef } }, { owner => 'ops' })
create_resources('@notify', { 'v' => {}, 'w' => {} })
create_resources('class', { 'c' => { p => 1 } })
create_resources('D', { 8080 => { p => undef } })
create_resources('nothing', {})
realize Notify['v']
#: defined
class c { } class unused { } define d { }
include c
@notify { 'v': }
$u = undef
notify { 'n': message => [
  defined(Notify['v']), defined(Notify['w']), defined(Class['c']), defined(Class['unused']), defined('unused'),
  defined('d'), defined('file'), defined('shop::item'), defined('nothing'), defined(File), defined('$u'),
  defined('$v'), defined('$osfamily'), defined('$facts'), defined('no', 'c'), defined(Type[Class['unused']]),
  defined('main'), defined(''), defined('$1'), defined('$c::name'), defined('$module_name'),
] }
#: values of every kind
class k::l { } include k::l
notify { 'n': message => [1, 1.5, true, undef, default, /a+/, { 1 => 2, 'k' => [Class['k::l']] }, Integer[1, 2]] }
notify { 'o': message => [Binary('YQ=='), Timestamp(1), Timespan(1), { default => 1, [a] => 2, undef => 3 }] }
notify { 'm': message => [[Class['k::l']], [1]] }
file { '/secret': content => Sensitive('hunter22') }
notify { 'nested': message => [Sensitive('hunter22')] }
#: a function declares in the main class
function make($name) { notify { $name: } include c }
class c { } class user { Notify { message => 'default' } make('made') }
include user
#! a duplicate
notify { 'a': } notify { 'a': }
#! a duplicate by path
file { '/a': } file { 'other': path => '/a' }
#! a duplicate by alias
notify { 'a': } notify { 'b': alias => 'a' }
#! an unknown attribute
file { '/a': moed => undef }
#! an unknown attribute of a virtual resource
@file { '/a': moed => '0600' }
#! an attribute that only YAML has
exec { '/bin/true': errexit => false }
#! an attribute set twice
file { '/a': mode => '1', * => { mode => '2' } }
#! an unknown type
nothing { 'a': }
#! a reference to an unknown type
notify { 'a': message => Nothing['a'] }
#! a missing requirement
notify { 'a': require => Notify['b'] }
#! a requirement that is no reference
notify { 'a': require => 'b' }
#! a missing end of an arrow
notify { 'a': } -> Notify['b']
#! undef beside an arrow
$x = undef notify { 'a': } -> $x
#! realizing nothing
realize Notify['a']
#! overriding nothing
Notify['a'] { message => 1 }
#! overriding from another class
class c { notify { 'a': } } include c Notify['a'] { message => 1 }
#! overriding what is set
notify { 'a': message => 1 } Notify['a'] { message => 2 }
#! a default set twice
File { mode => '1' } File { mode => '2' }
#! an empty title
notify { '': }
#! a numeric title
notify { 1: }
#! a title that is undef
notify { undef: }
#! a bad tag
notify { 'a': tag => 'a b' }
#! collecting classes
Class <| |>
#: tags beyond ASCII
notify {'É': tag => 'Ñx'} notify {'→': } notify {'a::': } notify {'a:::b':} notify {"a\n":} notify {'x': tag => [1, true]}
#: titles of each built-in type
file {'/a//b/./': ; '/': ; '/c//': path => '/d/'} tidy {'/t/':}  user {'u':} group {'g':} resources {'user':} 
#: the name of an exec is its command
exec {'a': name => '/bin/true'}
#: collecting by name
service {'a': name => 'n'; 'b':} Service<| name == 'n' |> { enable => true } Service<| name == 'b' |> { enable => false }
#: a subclass appends
class a { notify {'x': message => 1} } class b inherits a { Notify['x'] { message +> [2,[3]], tag +> 'q' } } include b
#: a reference prints differently as a parameter
define d ($one, $many) { notify { $title: message => "${one} ${many}" } }
class k::l { } include k::l
d { 'x': one => Notify['a b'], many => [Class['k::l'], Notify['a']] }

#: exports are virtual, and their collectors find nothing
define shared ($text = 'x') { notify { "in ${title}": message => $text } }
@@notify { ['kept', 'realized', 'collected']: tag => 'shared' }
@@shared { ['unused', 'used']: }
create_resources('@@notify', { 'made' => {}, 'made and realized' => {} })
notify { ['first', 'last']: message => defined(Notify['kept']) }
Notify['first'] -> Notify <<| tag == 'shared' |>> { message => 'never' } -> Notify['last']
Shared <<| |>>
realize(Notify['realized', 'made and realized'], Shared['used'])
Notify <| title == 'collected' |>

#! an export takes its title
@@notify { 'a': }
notify { 'a': }

#! an export's attributes are checked
@@notify { 'a': colour => 'red' }

#! a collector of exports needs its type
Nowhere <<| |>>
