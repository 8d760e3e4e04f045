from runner.drivers.http.failures import FailureTracker
from runner.records import Outcome

REQUEST, NOTIFICATION = True, False


def test_two_timeouts_in_a_row_of_any_kind_are_the_end():
    failures = FailureTracker(timeout_s=5)
    failures.record_failure(REQUEST, Outcome.TIMEOUT, "Silence.", now=5)
    assert failures.get_abort_reason(9.9) is None
    failures.record_failure(NOTIFICATION, Outcome.TIMEOUT, "Silence.", now=10)
    assert failures.get_abort_reason(10) == ("too_slow", "Every message failed for 5 s: Silence.")


def test_timeouts_with_answers_between_them_are_not():
    failures = FailureTracker(timeout_s=5)
    for now in (5, 50):
        failures.record_success(NOTIFICATION)
        failures.record_failure(NOTIFICATION, Outcome.TIMEOUT, "Silence.", now)
    assert failures.get_abort_reason(50) is None


def test_answering_notifications_does_not_excuse_failing_every_request():
    failures = FailureTracker(timeout_s=5)
    for now in range(6):
        failures.record_failure(REQUEST, Outcome.BAD_STATUS, "500.", now)
        failures.record_success(NOTIFICATION)
    assert failures.get_abort_reason(5) == ("died", "Every request failed for 5 s: 500.")
