"""Errors whose message is one sentence for the user."""


class SvmgenError(Exception):
    """Base class of every error that svmgen raises on purpose."""


class InputError(SvmgenError, ValueError):
    """A parameter or a file cannot be used."""


class TargetError(SvmgenError):
    """No design meets the target. The message says what can be met."""


class ToolError(SvmgenError):
    """An outside program is missing or did not work."""
