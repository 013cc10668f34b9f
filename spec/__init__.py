"""What a design is: its parameters, its number formats and the folder that stores it."""

from svmgen.util.errors import InputError, SvmgenError, TargetError, ToolError

from .design import Design
from .folder import DesignFolder
from .kernel import KernelFrontEnd
from .tables import TableComparison, TableFrontEnd
from .window import WindowFeature, WindowFrontEnd

__all__ = ["Design", "DesignFolder", "InputError", "KernelFrontEnd", "SvmgenError", "TargetError", "ToolError"]
__all__ += ["TableComparison", "TableFrontEnd", "WindowFeature", "WindowFrontEnd"]
