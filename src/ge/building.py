"""The notice that a build gives for an option that it accepts but cannot use."""


class OptionWarning(UserWarning):
    """An option is accepted but has no effect."""
