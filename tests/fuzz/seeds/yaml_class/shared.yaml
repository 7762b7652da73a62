type_definitions:
  t: { steps: [package: { title: y }, package: { title: x, ensure: installed }] }
class_definitions:
  d: { steps: [package: { title: x }, package: { title: y, tag: a }] }
  c:
    include: [d]
    steps:
      - t: { title: [a, b] }
      - package: { title: z, name: x, before: "T[a]" }
