"""With the real default model, since what is tested is meaning."""

import pytest

from counterpoint.debate.settings import DEFAULT_EMBEDDER, DEFAULT_THRESHOLD
from counterpoint.evidence.embedder import embedder
from counterpoint.evidence.repeats import find_repeats

TOPIC = "Move the customer database to the cloud"
EARLIER = [
    "There is no rollback plan if the migration fails.",
    "The budget of $50,000 is too low for a project of this size.",
    "Customer records will be stored by the vendor without any retention limit.",
    "Kế hoạch không có bước sao lưu dữ liệu trước khi chuyển đổi.",
    "ทีมงานไม่มีประสบการณ์ดูแลระบบคลาวด์",
]
LONG = " ".join(
    f"The {team} team depends on the old database for its daily reports, and was never asked about the move."
    for team in ["sales", "finance", "support", "legal", "design", "research", "shipping", "marketing"] * 4
)


def match(latest, earlier=EARLIER, topic=TOPIC):
    (found,) = find_repeats(embedder(DEFAULT_EMBEDDER), topic, earlier, [latest])
    assert 0 <= found.score <= 1
    return found


@pytest.mark.parametrize(
    ("latest", "original"),
    [
        ("Should the move go wrong, nothing says how to return to the old system.", 0),
        ("The answer does not help: there is still no rollback plan if the migration fails.", 0),
        ("The budget of $50K is too low for a project of this size.", 1),
        ("The budget is too low for a project of this size.", 1),
        ("The supplier may keep client data forever, as no deletion deadline is set.", 2),
        ("Đề xuất thiếu việc tạo bản dự phòng cho dữ liệu trước lúc di chuyển.", 3),
        ("พนักงานยังไม่เคยบริหารระบบคลาวด์มาก่อน", 4),
    ],
)
def test_a_rewording_is_a_repeat_of_its_original(latest, original):
    found = match(latest)
    assert (found.earlier, found.score >= DEFAULT_THRESHOLD) == (original, True)


@pytest.mark.parametrize(
    "latest",
    [
        "The launch falls in the busiest sales week of the year.",
        "There is no rollback plan if the migration fails, and the vendor is close to bankruptcy.",
        "The answer does not help: the only engineer who knows the schema has resigned.",
        "The budget of $80,000 is too low for a project of this size.",
        "Customer records will be stored by the vendor in a country under trade sanctions.",
    ],
)
def test_something_new_is_no_repeat(latest):
    assert match(latest).score < DEFAULT_THRESHOLD


def test_insisting_without_a_reason_is_nothing_new():
    assert match("I still maintain this objection.").score >= DEFAULT_THRESHOLD
    assert match("The claim is unsupported.").score < DEFAULT_THRESHOLD


def test_a_figure_is_compared_with_every_version_of_a_point():
    versions = ["The move takes 3 months, which is too long.", "The move takes 6 months, which is too long."]
    found = match("The move still takes 6 months, which is too long.", versions)
    assert (found.earlier, found.score >= DEFAULT_THRESHOLD) == (1, True)


@pytest.mark.parametrize("topic", [TOPIC, "", "No budget."])
def test_terse_texts(topic):
    assert match("No owner.", ["No budget."], topic).score < DEFAULT_THRESHOLD
    assert match("Too expensive.", ["Too costly."], topic).score >= DEFAULT_THRESHOLD
    still = match("The answer does not help: there is still no rollback plan.", ["There is no rollback plan."], topic)
    assert still.score >= DEFAULT_THRESHOLD
    assert match("No budget.", ["", "No  budget."], topic).score == 1


def test_the_end_of_a_long_text_is_read():
    assert match(f"{LONG} Really.", [LONG]).score >= DEFAULT_THRESHOLD
    assert match(f"{LONG} Besides, the vendor is close to bankruptcy.", [LONG]).score < DEFAULT_THRESHOLD


def test_among_hundreds_a_repeat_is_found_and_a_new_point_stays_new():
    crowd = [f"Table {number} has no index." for number in range(200)]
    found = match("The plan lacks a way to roll back a failed migration.", crowd + EARLIER)
    assert (found.earlier, found.score >= DEFAULT_THRESHOLD) == (200, True)
    assert match("The launch falls in the busiest sales week.", crowd + EARLIER).score < DEFAULT_THRESHOLD


def test_no_latest_texts_need_no_model():
    assert find_repeats(None, TOPIC, EARLIER, []) == []


def test_a_brief_restatement_of_a_long_objection_is_a_repeat_and_a_brief_new_reason_is_not():
    objection = (
        "Step 3 copies every customer's card number to the vendor's test server, where contractors can read it. "
        "Under security/data-handling.md, card numbers may never leave the payment vault, even for a rehearsal. "
        "The plan openly does so, and cannot be approved as written."
    )
    insisting = "I have read it again. Card numbers must stay in the vault, and this plan takes them out."
    assert match(insisting, [objection]).score >= DEFAULT_THRESHOLD
    assert (
        match("That aside, the rehearsal falls in a week when the whole team is on leave.", [objection]).score
        < DEFAULT_THRESHOLD
    )
