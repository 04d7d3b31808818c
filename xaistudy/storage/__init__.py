"""The data directory, its blob store and other files on disk. This package imports no app."""
