"""The errors that callers are meant to catch."""


class InputError(ValueError):
    """The data or the options cannot be used. The message names the cause."""


class NotApplicable(InputError):
    """A component cannot run on these data. Suites report it as skipped, with the reason."""


class PluginError(InputError):
    """A plugin broke its contract. The message names the plugin."""
