"""Names that have moved to a module for each view."""

from delphic.cli.forecast_view import headline, show_forecast
from delphic.cli.history_view import show_history
from delphic.cli.revision_view import show_revision, spelled_edit, spelled_validation

__all__ = ["headline", "show_forecast", "show_history", "show_revision", "spelled_edit", "spelled_validation"]
