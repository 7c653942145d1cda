"""This module sends the notices that are due. Each is retried until it has been delivered."""

import logging
import time
from contextlib import suppress
from functools import partial

from taskmill.internet import notifying
from taskmill.schedules import notice_text
from taskmill.store import Store
from taskmill.store.connection import Command
from taskmill.store.records import Entry
from taskmill.store.schedules import Notice, notice_prefix
from taskmill.store.steps import LeaseLost
from taskmill_config.errors import NotFound
from taskmill_config.settings import Settings

log = logging.getLogger("taskmill.notice")

_LONGEST_BACK_OFF_S = 900
_STUCK_AFTER = 8  # attempts, which take about four minutes
_SHORTENED = "The whole notice could not be delivered."


class Sender:
    def __init__(self, store: Store, settings: Settings) -> None:
        self._store, self._settings = store, settings

    def attend_to_those_due(self, objective_id: str | None = None) -> None:
        """Try to deliver each notice that is due.

        With `objective_id`, only that objective's notices are tried, as is done when its `run`
        ends.
        """
        notices = self._store.notices
        for due in notices.due():
            is_ours = due.target in self._settings.notify
            if objective_id and not (is_ours and due.objective == objective_id):
                continue
            if not is_ours and self._may_be_anothers(due):
                continue
            if self._must_wait(due):
                continue
            leased = notices.leased(due.name, self._settings.lease)
            with suppress(LeaseLost, NotFound), leased as (notice, commit):
                if notice.due_at(0) <= notices.now():  # otherwise another worker just tried it
                    commit(partial(self._record, self._attempt(notice)))

    def _may_be_anothers(self, notice: Notice) -> bool:
        is_offered = any(notice.target in offer.targets for offer in self._store.queues.offers())
        return is_offered or not self._store.connection.is_steady()

    def _must_wait(self, notice: Notice) -> bool:
        """Return whether an older notice of the same schedule or objective must be sent first.

        Notices to one target go in order, so that the last to arrive is the latest news. But one
        that is stuck lets a later one try after each of its own attempts.
        """
        others = self._store.notices.all(notice_prefix(notice.schedule, notice.objective))
        waiting_since = max(notice.at, notice.tried_at)
        older = [
            other
            for other in others
            if other.target == notice.target
            and other.at < notice.at
            and (other.attempts < _STUCK_AFTER or other.tried_at < waiting_since)
        ]
        if older:  # postpone it until the older one's retry, so that it doesn't crowd out due ones
            turn = max(other.not_before for other in older)
            with suppress(NotFound):
                if turn > notice.not_before:
                    self._store.notices.update(
                        notice.name, lambda n, _: setattr(n, "not_before", turn)
                    )
        return bool(older)

    def _attempt(self, notice: Notice) -> Entry | None:
        """Send the notice and return its journal entry, or None if there is nothing left to
        tell."""
        if (text := notice.text or self._text(notice)) is None:
            return None
        title, body = (self._settings.redact(part, shortest=16) for part in text)
        said = {"target": notice.target, "title": title, "body": body}
        intent = Entry(
            step="notice", position=0, kind="tool", name="Notice", at=time.time(), input=said
        )
        if url := self._settings.notify.get(notice.target):
            error = notifying.send(url.get_secret_value(), title, body)
            if error and notice.attempts + 1 >= _STUCK_AFTER:  # the service may object to its text
                short = f"{_SHORTENED}\n\n{notifying.last_paragraph(body)}"
                if not notifying.send(url.get_secret_value(), title, short):
                    return intent.ended(input=said | {"body": short})
        else:
            error = "No live worker has that target in its setting notify."
        if error:
            log.warning("A notice to %s was not delivered: %s", notice.target, error)
        return intent.ended(error=error)

    def _text(self, notice: Notice) -> notice_text.Text | None:
        if found := self._store.objectives.snapshot_if_any(notice.objective):
            objective = found.objective
            if notice.request:
                waiting = (a for a in objective.pending if a.id == notice.request)
                return next((notice_text.of_a_request(objective, a) for a in waiting), None)
            if objective.state.finished or objective.needs_a_person:
                return notice_text.of_an_ending(found)
        return None

    def _record(self, attempt: Entry | None, notice: Notice, now: float) -> list[Command]:
        store = self._store
        traced = store.objectives.tracing(notice.objective, attempt) if attempt else []
        if attempt is None or not attempt.error:
            return [*traced, *store.notices.removal(notice.name)]
        notice.attempts, notice.error = notice.attempts + 1, attempt.error
        notice.tried_at = now
        wait_s = 2 ** min(notice.attempts, 20)
        notice.not_before = now + min(wait_s, _LONGEST_BACK_OFF_S)
        # Later attempts aren't recorded, or the journal would grow for ever.
        return traced if wait_s < _LONGEST_BACK_OFF_S else []
