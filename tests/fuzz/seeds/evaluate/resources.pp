define pair (String $left = $title, Optional[Integer] $right = undef) { @notify { $left: message => $right } }
Exec { unless => ['a', 'b'] }
exec { default: refreshonly => true; ['one', 'two']: * => { command => 'c' } }
@package { 'p': provider => apt }
create_resources('pair', { 'a' => { right => 1 }, 'b' => {} }, { tag => 'made' })
realize(Package['p'])
Pair <| tag == 'made' and right != 2 |> -> Notify <| |> { message +> 'more' } ~> Exec['one', 'two']
Resource['file'] { '/b': content => Deferred('join', [[Exec['one']['command'], defined(Pair['a'])]]) }
