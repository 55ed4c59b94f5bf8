"""Every installed time zone loads in silence, and agrees with Python's `zoneinfo`."""

from datetime import UTC, datetime
from zoneinfo import ZoneInfo, available_timezones

from cel.evaluation import evaluate, request, untag


def test_local_times_agree_with_zoneinfo():
    cases = [
        (zone, datetime(year, month, 15, 12, tzinfo=UTC))
        for zone in sorted(available_timezones() - {"localtime"})
        for year, month in [(2027, 1), (2027, 7), (2035, 7)]
    ]
    source = "[timestamp({1})].map(t, t.getHours('{0}') * 60 + t.getMinutes('{0}'))[0]"
    answers = evaluate([request(source.format(zone, int(at.timestamp()))) for zone, at in cases])
    assert len(cases) > 900
    for (zone, at), answer in zip(cases, answers, strict=True):
        local = at.astimezone(ZoneInfo(zone))
        assert untag(answer["value"]) == ("int", local.hour * 60 + local.minute), (zone, at)
