"""Stored results as one HTML file that works offline, or as a table."""

from delphic.report.writing import write_report

__all__ = ["write_report"]
