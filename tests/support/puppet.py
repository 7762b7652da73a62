"""This machine's Puppet, which is the reference."""

import re
from pathlib import Path


def installed_release():
    """As `puppet_version` names it, or None. Starting Puppet to ask would take a second."""
    path = Path("/usr/lib/ruby/vendor_ruby/puppet/version.rb")
    return re.search(r"PUPPETVERSION = '(5\.5|\d+)", path.read_text())[1] if path.exists() else None


RELEASE = installed_release()
