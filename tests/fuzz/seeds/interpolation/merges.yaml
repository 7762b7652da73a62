a: {list: [b, --a, --], maps: [{x: 1}], gone: --}
b: {list: [a, c], maps: [{y: 2}, {z: 3}], gone: text}
merge: {strategy: deep, knockout_prefix: --, merge_hash_arrays: true, sort_merged_arrays: true}
