"""What a design is: its parameters, its number formats and the folder that stores it."""

from .design import Design
from .errors import InputError, SvmgenError, TargetError, ToolError
from .folder import DesignFolder

__all__ = ["Design", "DesignFolder", "InputError", "SvmgenError", "TargetError", "ToolError"]
