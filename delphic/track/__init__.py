"""The track record: base rates of like questions, and the weights that blend them with price and panel."""

from delphic.track.record import Fitted, TrackRecord

__all__ = ["Fitted", "TrackRecord"]
