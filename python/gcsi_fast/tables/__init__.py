"""Reading and writing the tables that people keep."""

from gcsi_fast.tables.files import read_text, write_file
from gcsi_fast.tables.reading import Table, TableSource, read_table
from gcsi_fast.tables.wording import listed, quoted, suggestion
from gcsi_fast.tables.writing import write_table

__all__ = [
    "Table",
    "TableSource",
    "listed",
    "quoted",
    "read_table",
    "read_text",
    "suggestion",
    "write_file",
    "write_table",
]
