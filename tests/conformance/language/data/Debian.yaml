list: [a, b]
table: { one: 1, nested: { x: 1 } }
nothing: null
bound::hidden: null
bound::required: null
