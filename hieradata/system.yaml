# What holds for every host. On StarlingX, sysinv generates this file.
platform::kubernetes::params::oidc_issuer_url: https://login.example.org/dex
platform::kubernetes::params::oidc_client_id: stx-oidc-client-app
platform::kubernetes::params::oidc_username_claim: email
platform::kubernetes::params::oidc_groups_claim: groups
platform::dns::resolv::servers: [192.0.2.53, "2001:db8::53"]
platform::ntp::servers: [time1.example.org, time2.example.org]

agent::banner::text: Authorised use only.
agent::sysctl::settings:
  net.ipv4.tcp_syncookies: 1
