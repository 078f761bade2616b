"""The track record: base rates of like questions, and the weights that blend the signals."""

from delphic.track.record import Fitted, TrackRecord
from delphic.track.signals import Known, Prediction, Signal, checked_signals, stock_signals

__all__ = ["Fitted", "Known", "Prediction", "Signal", "TrackRecord", "checked_signals", "stock_signals"]
