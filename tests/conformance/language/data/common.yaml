list: [b, c]
table: { two: 2, nested: { y: 2 } }
nothing: something
classes: [shop::deep::leaf]
greeting: "hello %{who} from %{module_name}"
bound::hidden: lower
bound::required: lower
bound::given: from data
bound::plain: from data
numbers:
  - 255,
  - 1,,2
  - 1,000
  - -12,
  - 1_0,
  - 0,
  - 010,
  - 0x1f,
  - 1,5.
  - 1.5,
  - ",1"
unknown_variable: "a%{nothing}b"
unknown_top_variable: "a%{::nothing}b"
unknown_class_variable: "a%{nowhere::nothing}b"
unknown_fact: "a%{facts.nothing}b"
unknown_key: "a%{lookup('no_such_key')}b"
