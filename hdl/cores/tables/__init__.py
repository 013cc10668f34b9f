"""The table core of docs/core/tables.md."""
