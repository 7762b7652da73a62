# A sample site. Its values are made up, and model-written. This is its lowest level: the classes, and how
# the keys that sysinv generates reach the library's parameters.

agent::kube_apiserver::extra_args:
  # A key that no level has gives empty text, which removes the flag.
  oidc-issuer-url: "%{lookup('platform::kubernetes::params::oidc_issuer_url')}"
  oidc-client-id: "%{lookup('platform::kubernetes::params::oidc_client_id')}"
  oidc-username-claim: "%{lookup('platform::kubernetes::params::oidc_username_claim')}"
  oidc-groups-claim: "%{lookup('platform::kubernetes::params::oidc_groups_claim')}"
agent::dns::nameservers: "%{alias('platform::dns::resolv::servers')}"
agent::ntp::servers: "%{alias('platform::ntp::servers')}"

lookup_options:
  agent::kube_apiserver::extra_args: { merge: hash }
  agent::sysctl::settings: { merge: hash }

class_definitions:
  platform::kubernetes::master::change_apiserver_parameters:
    description: Give the API server the site's OpenID Connect settings and other flags.
    include: [agent::kube_apiserver]
  platform::dns::runtime:
    description: Use the site's name servers.
    include: [agent::dns]
  platform::ntp::runtime:
    description: Use the site's time servers.
    include: [agent::ntp]
  platform::sysctl::runtime:
    description: Set the site's kernel parameters.
    include: [agent::sysctl]
  platform::banner::runtime:
    description: Show the site's login banner.
    include: [agent::banner]
