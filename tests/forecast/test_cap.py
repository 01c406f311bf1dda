"""The cap counts every answer that a server bills, as soon as it comes."""

import pytest

import manyturn as mt
from manyturn import concurrency
from manyturn.models.http import TRIAL
from manyturn.workflow.cap import Cap, Capped, Ledger
from manyturn.workflow.prices import Prices
from standin import Response, StandIn, completion, failure

pytestmark = [pytest.mark.usefixtures("no_backoff"), pytest.mark.filterwarnings("ignore:.*messages failed")]

BILLED = 13  # tokens, for each of the stand-in's completions


def capped(server, folder, tokens=10**6, **settings):
    ledger = Ledger(folder, Cap(tokens=tokens), Prices())
    return Capped(mt.model("bot", server.url, **settings), ledger, "bot")


def on_disk(folder):
    return Ledger(folder, None, Prices()).spent()[0]


@pytest.mark.parametrize(
    ("response", "tokens"),
    [
        (completion("It is", "error"), 3 * BILLED),
        (completion("It is", "unheard_of"), BILLED),
        (completion({"garbled": 1}), 3 * BILLED),
        (Response(completion("It is").body | failure(502, code=502).body), 3 * BILLED),
        (failure(500), 0),
        (completion("It is", "content_filter"), BILLED),
    ],
)
def test_an_answer_that_reports_usage_counts_once_whatever_becomes_of_it(response, tokens, tmp_path):
    with StandIn(lambda request: response) as server:
        mt.ask(capped(server, tmp_path, retries=2), {"a": "Hi."})
    assert on_disk(tmp_path) == tokens


def test_retries_end_at_the_cap(tmp_path):
    with StandIn(lambda request: completion("It is", "error")) as server:
        bot = capped(server, tmp_path, 10 * BILLED, concurrency=4, retries=50)
        with pytest.raises(mt.ModelError, match="reached its cap"):
            mt.ask(bot, {str(n): "Hi." for n in range(8)})
    assert 10 <= len(server.requests) < 10 + 4
    assert on_disk(tmp_path) == BILLED * len(server.requests)


def test_a_reply_is_counted_on_disk_before_anything_can_store_it(tmp_path):
    async def counts(bot):
        found = [await bot.complete(TRIAL) and on_disk(tmp_path) for _ in range(3)]
        await bot.aclose()
        return found

    with StandIn(lambda request: "Hi.") as server:
        assert concurrency.run(counts(capped(server, tmp_path))) == [BILLED, 2 * BILLED, 3 * BILLED]
