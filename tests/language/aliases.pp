type Tree = Array[Variant[Integer, Tree]]
type Forest = Array[Variant[Numeric, Forest]]
type Even = Optional[Struct[{next => Odd}]]
type Odd = Struct[{next => Even}]
type Circle = Variant[Circle, String]
type Partial = Variant[String, No::Such]
warning(Tree, Array[Tree])
warning([1, [2, [[]]]] =~ Tree, [1, ['a']] =~ Tree, Tree < Forest, Forest < Tree, Tree < Data)
warning({next => {next => undef}} =~ Even, 'a' =~ Circle, 1 =~ Circle, 'a' =~ Partial)
assert_type(Partial, 1)
# ---
type A = B
type B = A
warning(1 =~ A)
# ---
type A = Integer[$low]
warning(1 =~ A)
# ---
type A = Variant[B, A]
type B = Variant[A, B]
warning(1 =~ A)
# ---
type A = Callable[[Init[String, [A]]], A]
warning(A)
warning(2000.reduce(Any) |$type, $_| { Iterator[$type] })
