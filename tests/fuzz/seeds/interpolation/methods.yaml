a: "%{b.0} %{facts.c.'d.e'} %{lookup('c')} %{literal('%')}{x} %{scope(\"b\")} %{}"
b: [x, "%{alias('c.f')}", "q\"#{"]
c: {d.e: 1, f: [null, 1.5], "%{g}": "%{hiera('g')}"}
g: "%{lookup('g')}"
