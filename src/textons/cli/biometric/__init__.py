"""`textons biometric`."""

import click

from textons.cli.biometric.crops import crop
from textons.cli.biometric.galleries import enrol, identify, list_subjects, remove, verify
from textons.cli.biometric.matchers import evaluate, fit, scores


@click.group(commands=[fit, enrol, list_subjects, remove, identify, verify, scores, evaluate, crop])
def biometric() -> None:
    """Recognise people by the texture of their hands.

    Fit a matcher once, enrol people in a gallery, then identify or verify them.
    """
