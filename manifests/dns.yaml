class_definitions:
  agent::dns:
    description: Set the resolver's name servers, search domains and options.
    parameters:
      nameservers:
        description: IPv4 or IPv6 addresses. The C library uses the first three.
        type: >-
          Array[Pattern[/\A((25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)\.){3}(25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)\z/,
          /\A((\h{1,4}:){7}\h{1,4}|(\h{1,4}(:\h{1,4}){0,6})?::(\h{1,4}(:\h{1,4}){0,6})?)(%[\w.-]+)?\z/,
          /\A((\h{1,4}:){6}|(\h{1,4}(:\h{1,4}){0,4})?::(\h{1,4}:){0,5})(\d{1,3}\.){3}\d{1,3}\z/], 1]
      search: { description: Domains., type: 'Array[Pattern[/\A[\w.-]+\z/]]', default: [] }
      options:
        description: Such as rotate or timeout:2.
        type: Array[Pattern[/\A[\w-]+(:\d+)?\z/]]
        default: []
      path: { description: The file., type: 'Pattern[/\A\//]', default: /etc/resolv.conf }
    steps:
      - file: { title: "%{path}", ensure: file, mode: 0644, template: resolv.conf.epp }
