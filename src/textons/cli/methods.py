"""`textons methods`."""

import click


@click.command()
def methods() -> None:
    """List the methods and classifiers, with their settings."""
    from textons._core.setting_text import settings_line
    from textons.methods.presets import METHODS
    from textons.methods.recipe import CLASSIFIERS, classifier_name

    click.echo("Methods (--method NAME), with the defaults of their settings (--set KEY=VALUE)\n")
    for name, method in METHODS.items():
        usual = f"Classifier: {classifier_name(method.classifier)}."
        _show(name, method.summary, usual, settings_line(method.settings, ""))
    click.echo("\nClassifiers (--classifier NAME)\n")
    for name, kind in CLASSIFIERS.items():
        summary = (kind.__doc__ or "").partition("\n")[0]
        _show(name, summary, settings_line(kind().get_params(deep=False), ""))


def _show(name: str, *lines: str) -> None:
    for line in filter(None, lines):
        click.echo(click.wrap_text(line, 100, f"  {name:<13}", " " * 15))
        name = ""
