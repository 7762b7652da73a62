type_definitions:
  t: { steps: [t: { title: "%{title}a" }, t: { title: "%{title}b" }] }
class_definitions:
  c: { steps: [t: { title: a }] }
