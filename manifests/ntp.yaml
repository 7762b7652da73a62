class_definitions:
  agent::ntp:
    description: Point chrony at time servers, and keep it running.
    parameters: &parameters
      servers:
        description: Names or addresses.
        type: Array[Pattern[/\A[\w:][\w.:-]*\z/], 1]
      pool: { description: Whether each name stands for several servers., type: Boolean, default: false }
      config: &config { description: The file., type: 'Pattern[/\A\//]', default: /etc/chrony/chrony.conf }
      drift_file: &drift_file
        description: Where the clock's rate is kept.
        type: Pattern[/\A\/[\w.\/-]+\z/]
        default: /var/lib/chrony/chrony.drift
      service: &service
        description: The service to run and restart. With empty text, none is.
        type: Pattern[/\A(\w[\w.@-]*)?\z/]
        default: chrony
    steps:
      - file: { title: "%{config}", ensure: file, mode: 0644, template: chrony.conf.epp }
      - &run_service
        service: { title: "%{service}", ensure: running, enable: true, subscribe: "File[%{config}]" }
        when: $service != ''

  agent::ntp::ntpd:
    description: Point NTPsec or the classic ntpd at time servers, and keep it running.
    parameters:
      <<: *parameters
      config: { <<: *config, default: /etc/ntpsec/ntp.conf }
      drift_file: { <<: *drift_file, default: /var/lib/ntpsec/ntp.drift }
      service: { <<: *service, default: ntpsec }
    steps:
      - file: { title: "%{config}", ensure: file, mode: 0644, template: ntp.conf.epp }
      - *run_service
