"""Which release this is, and where it is installed."""

import os

VERSION = "3.6.0+nereid.1"
PACKAGE_DIR = os.path.dirname(__file__)
