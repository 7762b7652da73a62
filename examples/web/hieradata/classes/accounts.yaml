class_definitions:
  accounts:
    parameters:
      people: { type: "Hash[String, Hash]", default: {} }
    steps:
      - group: { title: webmasters }
      - user:
          title: "%{item.0}"
          comment: "%{item.1.comment}"
          groups: "%{= pick($item[1]['groups'], ['webmasters']) }"
          shell: /bin/bash
          managehome: true
        for_each: $people
