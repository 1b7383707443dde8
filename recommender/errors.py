"""The exceptions that the engine raises for invalid input. Each message can be shown to users."""


class RecommenderError(ValueError):
    pass


class TagError(RecommenderError):
    """A tag cannot be stored."""


class ReadError(RecommenderError):
    """A file cannot be read as posts."""


class OptionError(RecommenderError):
    """A method or option is unknown, or a value is out of range."""


class ModelFileError(RecommenderError):
    """A saved model is corrupt, or has a format that this version cannot open."""


class EncoderError(RecommenderError):
    """An encoder is disabled, or its checkpoint cannot be downloaded or read."""


class DecodeError(RecommenderError):
    """A file holds no image, video or audio that can be decoded."""
