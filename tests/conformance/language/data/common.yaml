list: [b, c]
table: { two: 2, nested: { y: 2 } }
nothing: something
classes: [shop::deep::leaf]
greeting: "hello %{who} from %{module_name}"
bound::hidden: lower
bound::required: lower
bound::given: from data
bound::plain: from data
