class FileError(ValueError):
    """The file cannot be read as it is. The message is written for the user.

    Where the file is only ambiguous, `option` names the field of ReadOptions that settles it.
    """

    def __init__(self, message: str, option: str = "") -> None:
        super().__init__(message)
        self.option = option
