"""Builders of small synthetic logs, and functions that read a dataset's rows."""

import json

from runner.logs.schema import IS_VIEW

T0 = 1_507_899_600_000  # 2017-10-13 13:00:00 UTC


def get_views(dataset, *columns):
    return dataset.scan().filter(IS_VIEW).select(columns or ("time", "user", "article")).collect().rows()


def get_updates(dataset, *columns):
    return dataset.scan().filter(~IS_VIEW).select(columns).collect().rows()


def parse_members(text):
    return json.loads("{" + (text or "") + "}")


def make_csv(rows, header="time,user,item"):
    return "".join(f"{line}\n" for line in [header, *(",".join(map(str, row)) for row in rows)])


def make_message(time=T0, user=5, article=10, publisher=7, shown=None, **fields):
    simple = {"4": 99, "25": article, "27": publisher, "57": user}
    context = {"simple": simple, "lists": {"11": [3]}, "clusters": []}
    recs = shown and {"ints": {"3": shown}}
    return json.dumps({"context": context, "recs": recs, "timestamp": time} | fields)


def make_update(article=10, **fields):
    dates = {"created_at": "2017-10-13 14:00:00", "updated_at": "2017-10-13 14:30:00"}
    return json.dumps({"id": article, "domainid": 7, **dates, "flag": 0, "title": "Größe"} | fields)


def make_idomaar_line(kind, body, time=T0, linked="{}"):
    return f"{kind}\t1\t{time}\t{body}\t{linked}\t\r\n"
