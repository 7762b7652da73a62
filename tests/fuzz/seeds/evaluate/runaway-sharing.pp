notify { n: message => Integer[1, 60].reduce([1]) |$m, $x| { [$m, $m] } }
