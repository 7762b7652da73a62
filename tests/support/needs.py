"""What a test does when the machine lacks root, a throwaway host or a broker."""

import os

import pytest


def lacking(reason):
    """Skips the test. CI sets SKIPS_FAIL, so that it cannot pass without having run these."""
    (pytest.fail if os.environ.get("SKIPS_FAIL") else pytest.skip)(reason)
