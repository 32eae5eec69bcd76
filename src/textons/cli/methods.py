"""`textons methods`."""

import click


@click.command()
def methods() -> None:
    """List the methods and classifiers, with their settings."""
    from textons.models.presets import METHODS
    from textons.models.recipe import CLASSIFIERS, classifier_name
    from textons.tasks.settings import setting_text

    def as_typed(settings: dict[str, object]) -> str:
        return "  ".join(f"{key}={setting_text(value)}" for key, value in settings.items())

    click.echo("Methods (--method NAME), with the defaults of their settings (--set KEY=VALUE)\n")
    for name, method in METHODS.items():
        usual = f"Classifier: {classifier_name(method.classifier)}."
        _show(name, method.summary, usual, as_typed(method.settings))
    click.echo("\nClassifiers (--classifier NAME)\n")
    for name, kind in CLASSIFIERS.items():
        summary = (kind.__doc__ or "").partition("\n")[0]
        _show(name, summary, as_typed(kind().get_params(deep=False)))


def _show(name: str, *lines: str) -> None:
    for line in filter(None, lines):
        click.echo(click.wrap_text(line, 100, f"  {name:<13}", " " * 15))
        name = ""
