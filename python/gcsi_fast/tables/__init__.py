"""Reading and writing the tables that people keep."""

from gcsi_fast.tables.dates import read_dates
from gcsi_fast.tables.files import read_text, write_file
from gcsi_fast.tables.reading import TableSource, read_table
from gcsi_fast.tables.table import Table
from gcsi_fast.tables.wording import AmbiguityError, counted, listed, printable, quoted, suggestion
from gcsi_fast.tables.writing import write_table, write_tables_of

__all__ = [
    "AmbiguityError",
    "Table",
    "TableSource",
    "counted",
    "listed",
    "printable",
    "quoted",
    "read_dates",
    "read_table",
    "read_text",
    "suggestion",
    "write_file",
    "write_table",
    "write_tables_of",
]
