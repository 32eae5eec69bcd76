"""Settings as users type them after `--set`."""

from collections.abc import Mapping


def setting_text(value: object) -> str:
    """A value as it is typed."""
    if isinstance(value, tuple | list):
        return ",".join(map(setting_text, value))
    return str(value).lower() if value is None or isinstance(value, bool) else str(value)


def settings_line(settings: Mapping[str, object], empty: str = "none") -> str:
    """KEY=VALUE pairs on one line."""
    return "  ".join(f"{key}={setting_text(value)}" for key, value in settings.items()) or empty
