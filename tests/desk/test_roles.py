"""Who may reach what. `lan` and `minh` are authors, and `finance` and `legal` decide."""

import io

import pytest
from desk_forms import OWN, hand_in, outcome, release, signed_in, text_of, token_of
from loopback import error

from counterpoint.models.config.tokens import users_by_token
from counterpoint.runs.conditions import conditions

SECRETS = ("The orders earn less", "A private reason", "A private condition", "The figures show it")
EVERYBODY, OWNER, DECIDERS = "anybody signed in", "its author and deciders", "deciders"
ROUTES = {
    "GET /": DECIDERS,
    "GET /new": EVERYBODY,
    "POST /new": EVERYBODY,
    "GET /mine": EVERYBODY,
    "GET /mine/<debate_id>": OWNER,
    "GET /debates/<debate_id>": DECIDERS,
    "POST /debates/<debate_id>": DECIDERS,
    "GET /debates/<debate_id>/note": DECIDERS,
    "POST /debates/<debate_id>/note": DECIDERS,
    "GET /debates/<debate_id>/copy": OWNER,
    "POST /debates/<debate_id>/proofs": OWNER,
    "POST /debates/<debate_id>/questions": DECIDERS,
    "GET /debates/<debate_id>/next-version": OWNER,
    "POST /debates/<debate_id>/next-version": OWNER,
    "GET /proofs/<int(max=1000000000):number>": DECIDERS,
    "GET /choose": DECIDERS,
    "POST /choose": DECIDERS,
    "GET /conditions": DECIDERS,
    "POST /conditions/<int:number>": DECIDERS,
    "GET /changes": DECIDERS,
    "POST /changes": DECIDERS,
    "GET /uploads/<upload>": DECIDERS,
    "GET /uploads/<upload>/<int:number>": DECIDERS,
    "POST /uploads/<upload>": OWNER,
    "POST /uploads/<upload>/<int:number>": OWNER,
    "GET /uploads/<upload>/confirm": OWNER,
    "POST /uploads/<upload>/confirm": OWNER,
    "POST /sign-out": EVERYBODY,
}
OPEN_TO_ALL = {"GET /sign-in", "POST /sign-in", "GET /static/<path:filename>"}
MAY = {
    None: (),
    "minh": (EVERYBODY,),
    "lan": (EVERYBODY, OWNER),
    "finance": (EVERYBODY, OWNER, DECIDERS),
}


@pytest.fixture
def app(open_app, people):
    return open_app()


@pytest.fixture
def lan(app):
    return signed_in(app, "lan")


@pytest.fixture
def finance(app):
    return signed_in(app, "finance")


@pytest.fixture
def handed_in(store):
    def handed_in(client, text, **more):
        outcome(client, hand_in(client, text=text, **more))
        return store.list()[0].id

    return handed_in


def approve(client, debate, seen=0):
    form = {"verdict": "APPROVED_WITH_CONDITIONS", "note": SECRETS[1], "conditions": SECRETS[2], "seen": seen}
    return client.post(f"/debates/{debate}", data=form, headers=OWN)


@pytest.mark.parametrize("visitor", MAY)
def test_every_route_against_every_role(app, lan, finance, handed_in, visitor):
    debate = handed_in(lan, "Open a shop")
    approve(finance, debate)
    release(finance, debate)
    lan.post(f"/debates/{debate}/proofs", data={"file": (io.BytesIO(b"Yes"), "letter.txt")}, headers=OWN)
    [submission] = app.extensions["desk"].inbox._submissions("1")
    rules = {f"{method} {rule}": rule for rule in app.url_map.iter_rules() for method in rule.methods & {"GET", "POST"}}
    assert rules.keys() == ROUTES.keys() | OPEN_TO_ALL

    client, reached = signed_in(app, visitor) if visitor else app.test_client(), {}
    for route in ROUTES:
        _, address = rules[route].build({"debate_id": debate, "upload": submission.upload, "number": 1}, False)
        response = client.open(address, method=route.split()[0], headers=OWN)
        is_sent_away = (response.location or "").startswith(("/mine", "/sign-in?"))
        reached[route] = response.status_code not in (401, 404) and not is_sent_away
        assert response.status_code < 500
        if visitor != "finance":
            hidden = SECRETS if visitor == "lan" else (*SECRETS, "Open a shop", "The answer.")
            assert [secret for secret in hidden if secret in response.text] == [], route
    assert reached == {route: who in MAY[visitor] or route == "POST /sign-out" for route, who in ROUTES.items()}


def test_an_author_learns_no_verdict_until_a_note_is_released_and_none_once_it_is_outdated(lan, finance, handed_in):
    debate = handed_in(lan, "Open a shop")

    def seen():
        pages = ("/mine", f"/mine/{debate}", f"/debates/{debate}/next-version")
        return " ".join(text_of(lan.get(page)) for page in pages), lan.get(f"/debates/{debate}/copy").status_code

    undecided = seen()
    assert ("In review" in undecided[0], "revision" in undecided[0], undecided[1]) == (True, False, 404)
    assert finance.get(f"/debates/{debate}/note").status_code == 409
    approve(finance, debate)
    assert seen() == undecided
    assert text_of(finance.get("/?show=unanswered"), ".result .title") == "Open a shop"

    release(finance, debate, "Go <b>ahead</b>.")
    copy = lan.get(f"/debates/{debate}/copy")
    assert text_of(copy, "#note") == text_of(lan.get(f"/mine/{debate}"), "#note")
    assert (copy.data, text_of(copy, "#note .prose")) == (
        finance.get(f"/debates/{debate}/copy").data,
        "Go <b>ahead</b>.",
    )
    assert "No proposal matches" in text_of(finance.get("/?show=unanswered"))

    finance.post(f"/debates/{debate}", data={"verdict": "REJECTED", "note": "No.", "seen": 1}, headers=OWN)
    words, status = seen()
    assert ("Do not act" in words, "ahead" in words, "Rejected" in words, status) == (True, False, False, 404)
    late = finance.post(f"/debates/{debate}/note", data={"standing": "APPROVED", "text": "Go."}, headers=OWN)
    assert (late.status_code, text_of(late, ".kept textarea"), seen()[1]) == (409, "Go.", 404)


def test_the_same_words_give_an_author_nothing_of_anothers_proposal(app, lan, finance, handed_in, store, server):
    debate, minh = handed_in(lan, "Open a shop"), signed_in(app, "minh")
    approve(finance, debate)
    release(finance, debate)
    calls = len(server.received)
    assert "Somebody else has handed in" in text_of(outcome(minh, hand_in(minh, text="Open a  shop")))
    assert (minh.get(f"/mine/{debate}").status_code, len(server.received)) == (404, calls)
    assert store.get(debate)["handed_in_by"] == "lan"
    assert "Handed in by lan" in text_of(finance.get(f"/debates/{debate}"), ".masthead")


def test_an_author_sees_no_failures_detail_and_no_others_upload(app, lan, finance, server):
    server.intercept = lambda _: error(400, "Model m at /srv/secret refused.")
    page = text_of(outcome(lan, hand_in(lan, text="Open a shop")))
    assert ("Try again" in page, "secret" in page) == (True, False)
    assert "Open a shop" not in text_of(signed_in(app, "minh").get("/mine"))


def test_an_authors_sheet_never_revises_anothers_row(app, lan, store):
    for client, amount in ((lan, 10), (signed_in(app, "minh"), 20)):
        outcome(client, hand_in(client, ("a.csv", f"Id,Proposal,Amount\n1,Open a shop,{amount}\n")))
    assert [(row.handed_in_by, row.version) for row in store.queue().rows] == [("minh", 1), ("lan", 1)]


def test_a_version_that_a_decider_uploads_is_still_its_authors(lan, finance, handed_in):
    second = handed_in(finance, "Open a stall", address=f"/debates/{handed_in(lan, 'Open a shop')}/next-version")
    assert text_of(lan.get("/mine"), ".title") == text_of(lan.get(f"/mine/{second}"), "h1") == "Open a stall"


def test_a_reply_does_not_displace_an_approval(lan, finance, handed_in, store):
    debate = handed_in(lan, "Open a shop")
    approve(finance, debate)
    release(finance, debate)
    for client in (lan, finance):
        assert "send a proof" in text_of(
            hand_in(client, address=f"/debates/{debate}/next-version", reply="Done."), "#problem"
        )
    assert [entry.id for entry in store.list()] == [debate]


def test_nobody_decides_what_they_handed_in(app, finance, handed_in, store):
    debate, legal = handed_in(finance, "Open a shop"), signed_in(app, "legal")
    assert (approve(finance, debate).status_code, store.get(debate)["human_decisions"]) == (403, [])
    approve(legal, debate)
    assert finance.post("/conditions/1", data={"status": "waived"}, headers=OWN).status_code == 403
    assert release(finance, debate).status_code == 403
    assert len(conditions(store)) == 1

    # Now both have handed in a version, and somebody must still be able to decide.
    second = handed_in(legal, "Open a stall", address=f"/debates/{debate}/next-version")
    assert [approve(client, second).status_code for client in (legal, finance)] == [403, 303]


def test_the_only_decider_decides_their_own(open_app, people, monkeypatch, handed_in):
    monkeypatch.setenv("COUNTERPOINT_TOKENS", f"finance:{token_of('finance')}")
    finance = signed_in(open_app(), "finance")
    assert approve(finance, handed_in(finance, "Open a shop")).status_code == 303


def test_a_cookie_is_refused_after_signing_out_and_the_words_are_kept(app, finance, debated, store):
    debate, copied = debated("A plan"), app.test_client()
    copied.set_cookie("desk_session", finance.get_cookie("desk_session").value)
    assert copied.get("/").status_code == 200
    finance.post("/sign-out", headers=OWN)
    response = approve(copied, debate)
    assert (response.status_code, store.get(debate)["human_decisions"]) == (401, [])
    assert all(words in text_of(response, "#problem") for words in ("Not saved", SECRETS[1], SECRETS[2]))


def test_a_server_knows_no_authors_token(people):
    assert set(users_by_token().values()) == {"finance", "legal"}


@pytest.mark.parametrize(
    ("deciders", "authors", "message"),
    [
        ("", f"lan:{token_of('lan')}", "needs deciders"),
        (f"cfo:{token_of('a')}", f"lan:{token_of('a')}", "share no name or token"),
        (f"lan:{token_of('a')}", f"lan:{token_of('b')}", "share no name or token"),
        (f"cfo:{token_of('a')}", "lan:short", "COUNTERPOINT_AUTHOR_TOKENS cannot be read"),
    ],
)
def test_unclear_roles_stop_the_start(cli, monkeypatch, deciders, authors, message):
    monkeypatch.setenv("COUNTERPOINT_TOKENS", deciders)
    monkeypatch.setenv("COUNTERPOINT_AUTHOR_TOKENS", authors)
    monkeypatch.setattr("counterpoint.apps.desk.app.create_server", lambda *_, **__: pytest.fail("It began to listen."))
    assert message in cli("desk", "--model", "m").stderr
