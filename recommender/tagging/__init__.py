"""`tagsite tag`: suggest keywords for the media files of a directory, without a database."""
