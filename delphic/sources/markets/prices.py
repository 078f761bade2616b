"""Bringing a listed price up to date before it is used."""

import logging
import re
from datetime import datetime, timedelta

from delphic.domain.errors import DelphicError
from delphic.domain.question import Question
from delphic.domain.utc import BEGINNING, now, spell
from delphic.sources.markets import VENUES, look_up, venue_of
from delphic.sources.markets.market import Skipped, UnavailableError
from delphic.system.http import StatusError, address_of, reading

# A ForecastBench question carries the venue's own id.
_IN_A_ROUND = re.compile(rf"\d{{4}}-\d\d-\d\d/({'|'.join(VENUES)})/(.+)")
# When each venue last failed. It is then left alone for a while, or every question would wait for it in vain.
_failed_at: dict[tuple[str, str], datetime] = {}
_LEFT_ALONE_FOR = timedelta(minutes=1)


def with_current_price(question: Question) -> Question:
    """A live question with its venue's price of now. If there is none, the old one stays, and its age counts."""
    if question.as_of or not question.market_at:
        return question
    in_a_round = _IN_A_ROUND.fullmatch(question.id)
    venue = in_a_round[1] if in_a_round else venue_of(question)
    if venue is None or now() - _failed_at.get((venue, address_of(venue)), BEGINNING) < _LEFT_ALONE_FOR:
        return question
    try:
        with reading(VENUES[venue].NAME):
            market = VENUES[venue].by_own_id(in_a_round[2]) if in_a_round else look_up(question)
        quote = {} if isinstance(market, Skipped) else market.quote(question.outcomes)
        return Question.parse(dict(question) | quote) if quote else question
    except DelphicError as error:
        if not isinstance(error, UnavailableError) and not (isinstance(error, StatusError) and error.status == 404):
            _failed_at[venue, address_of(venue)] = now()
        logging.getLogger(__name__).warning(
            "%s keeps its price of %s. %s", question.id, spell(question.market_at), error
        )
        return question
