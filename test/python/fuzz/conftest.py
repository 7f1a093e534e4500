import os
from unittest import mock

import pytest

import triton
from fuzz import runner


@pytest.fixture
def all_checks():
    """Turns on the checks that are off by default, and restores the settings that a fuzzer changes."""
    with mock.patch.dict(os.environ, runner.SETTINGS):
        yield
    triton.knobs.refresh_knobs()
