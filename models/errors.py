"""The two failures that users can mend themselves. The command line prints them without a traceback."""


class InputError(ValueError):
    """Data, settings or a file that cannot be used. The message names the place and the fix."""


class DivergenceError(ArithmeticError):
    """Training made the cost or the weights blow up."""
