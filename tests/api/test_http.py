"""Forms of a request that HTTP allows and few clients send."""

import pytest

from support.jobs import upload_square


def ask(api, method, target, *headers):
    """Headers are pairs, so that one can be given twice."""
    api.sent = method, target.removeprefix(api.url)
    api.connection.putrequest(method, target, skip_host=True)
    for name, value in [("Host", f"127.0.0.1:{api.port}"), *headers]:
        api.connection.putheader(name, value)
    api.connection.endheaders()
    return api.receive()


@pytest.mark.parametrize("order", [1, -1])
def test_every_line_of_a_list_counts(api, order):
    target = f"/v1/render?mesh={upload_square(api)}&width=8&height=8"
    preferences = [("Prefer", "return=minimal"), ("prefer", "respond-async")]
    assert ask(api, "POST", target, *preferences[::order]).status == 202
    tags = [("If-None-Match", '"other"'), ("If-None-Match", api.get(target).headers["ETag"])]
    assert ask(api, "GET", target, *tags[::order]).status == 304


@pytest.mark.one_node
def test_a_target_in_absolute_form(api):
    target = f"/v1/render?mesh={upload_square(api)}&width=8&height=8"
    plain, absolute = api.get(target), ask(api, "GET", api.url + target)
    assert (absolute.body, absolute.headers["ETag"]) == (plain.ok().body, plain.headers["ETag"])

    # These all go to the test's own daemon. The URL's host stands for Host, and is checked like it.
    api.check = None
    ask(api, "GET", "HTTPS://localhost/v1/status").ok()
    assert ask(api, "GET", "http://localhost?x=1").body == api.get("/?x=1").body
    ask(api, "GET", "http://other.invalid/v1/status").problem(403, "allowed-hosts")
    ask(api, "GET", "http://localhost:1@other.invalid/v1/status").problem(404)
