"""Research Harness: a git repository as a research project's memory and dispatcher.

The public surface is the command line and the file formats. Every module is internal.
"""

__version__ = "0.2.0"
