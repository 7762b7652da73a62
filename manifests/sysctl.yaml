class_definitions:
  agent::sysctl:
    description: Set kernel parameters, now and at each boot.
    parameters:
      settings:
        description: Values by name, such as net.ipv4.ip_forward.
        type: Hash[Pattern[/\A\w+([.\/][\w@:-]+)+\z/], Variant[Integer, Pattern[/\A[^\x00-\x08\x0a-\x1f]+\z/]]]
      path: { description: The file., type: 'Pattern[/\A\//]', default: /etc/sysctl.d/90-manifest-agent.conf }
      live: { description: Whether to set them in the running kernel too., type: Boolean, default: true }
      program: { description: The sysctl program., type: "String[1]", default: /sbin/sysctl }
    steps:
      - file: { title: "%{path}", ensure: file, mode: 0644, template: sysctl.conf.epp }
      - exec:
          title: "sysctl %{item.0}"
          environment: { PROGRAM: "%{program}", NAME: "%{item.0}", VALUE: "%{item.1}" }
          # The kernel prints tabs between the parts of a value.
          unless: |
            value=$("$PROGRAM" -n "$NAME") || exit
            read -ra now <<<"$value"
            read -ra wanted <<<"$VALUE"
            [ "${now[*]}" = "${wanted[*]}" ]
          # Some versions of sysctl return 0 after a refused write, and only say so.
          command: |
            complaint=$("$PROGRAM" -q -w "$NAME=$VALUE" 2>&1) && [ -z "$complaint" ] && exit 0
            printf '%s\n' "$complaint"
            exit 1
        when: $live
        for_each: $settings.keys.sort.map |$key| { [$key, $settings[$key]] }
