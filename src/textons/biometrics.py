"""Recognise people by the texture of their hands."""

from textons.tasks.biometrics import *  # noqa: F403
from textons.tasks.biometrics import __all__ as __all__
