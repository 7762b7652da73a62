class_definitions:
  agent::banner:
    description: Set the text that users see before they log in, and after.
    parameters:
      text: { description: Shown before the login prompt., type: String }
      motd: { description: Shown after a login. With null its file is left alone., type: "Optional[String]", default: null }
      console_path: { description: For the console., type: &path 'Pattern[/\A\//]', default: /etc/issue }
      remote_path: { description: For sshd's Banner setting., type: *path, default: /etc/issue.net }
      motd_path: { description: For the message of the day., type: *path, default: /etc/motd }
    steps:
      - file: { title: "%{item.0}", ensure: file, mode: 0644, content: "%{item.1}\n" }
        # To getty a backslash starts an escape.
        for_each: >-
          [[$console_path, $text.regsubst('\\\\', '\\\\\\\\', 'G')], [$remote_path, $text], [$motd_path, $motd]]
          .filter |$pair| { $pair[1] != undef }
          .map |$pair| { [$pair[0], $pair[1].chomp] }
