"""Records to render, made by the real graph from scripted replies."""

import zlib
from functools import cache
from unittest import mock

import numpy as np
import pytest

from counterpoint.debate.human import after_decisions
from counterpoint.debate.ledger import Quote
from counterpoint.debate.passages import Passage, Precedent
from counterpoint.debate.record import HumanDecision, Record, Search
from counterpoint.graph import ScriptedModel, build_graph
from counterpoint.reports.results import Row

HOSTILE = (
    '</title></style>"><script>alert(1)</script><img src=x.png onerror=alert(2)> [bold]b[/bold] [/] {{ 7*7 }} {0} '
    "![i](y.png) [l](z.html) `c` | ~~s~~ _e_ &lt; @someone #12 \x1b[31m\x9b\u202e\n\n# h\n- l\n```\n" + "W" * 120
)
CAMPAIGN = """# Spring launch campaign for the Fjord kettle
We propose a six-week paid campaign to launch the Fjord kettle in Denmark and Sweden.
## Budget
| Item | Cost |
|---|---|
| Paid social | $48,000 |
| Creators | $12,000 |
## Expected return
- We expect 1,500 orders at a margin of $30 each.
- The campaign will return **$120,000** in margin, twice its cost.
- Buyers of our last product will be emailed in the first week.
## Timeline
Stock arrives on 2 March and the campaign starts on 3 March."""


class TrigramEmbedder:
    """Stands in for the sentence model, which takes longer to load than these tests have."""

    ready = True

    def __init__(self, name):
        self.name = name

    def retry(self):
        pass

    warm = retry

    def embed(self, texts, passages=False):
        rows = np.full((len(texts), 512), 1e-3, np.float32)
        for row, text in zip(rows, texts, strict=True):
            for start in range(len(text)):
                row[zlib.crc32(text[start : start + 3].encode()) % 512] += 1
        return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def debate(given, turns, judgements, **context):
    graph = build_graph(models=ScriptedModel(turns=turns, judgements=judgements))
    with mock.patch("counterpoint.nodes.run.embedder", TrigramEmbedder):
        result = graph.invoke(given, context={"embedder": "report samples", "judges": len(judgements), **context})
    return Record.model_validate(result)


def point(claim, passages=(), remedy=None, expression=None, claimed=None):
    calculation = expression and {"expression": expression, "claimed": claimed}
    return {"claim": claim, "passages": list(passages), "remedy": remedy, "calculation": calculation}


def turn(*said):
    moves = [dict(zip(("move", "point", "reason"), one, strict=True)) for one in said if isinstance(one, tuple)]
    return {"moves": moves, "points": [one for one in said if isinstance(one, dict)]}


def judge(rulings, summary, recommendations=(), agreements=(), disagreements=(), **fields):
    prose = {"recommendations": recommendations, "agreements": agreements, "disagreements": disagreements}
    return {
        "rulings": [{"point": id, "ruling": r[0], "reason": r[1], "passages": r[2:]} for id, r in rulings.items()],
        "conclusion": {"summary": summary, **prose},
        "advocate": {"logic": 5, "evidence": 4, "rebuttal": 6, "persuasiveness": 5},
        "critic": {"logic": 8, "evidence": 9, "rebuttal": 7, "persuasiveness": 8},
        **fields,
    }


def review():
    overstated = "The promised return contradicts the plan's own figures: its orders earn $45,000, not $120,000."
    advocate = [
        turn(point("The launch is short and its spend is capped, so the downside is known.", [2, 6, 7])),
        turn(
            ("rebut", "O1", "The return counts repeat purchases of filters over two years."),
            ("offer", "O2", "Start the paid media only once the stock is in the warehouse."),
            ("rebut", "O3", "The list is our own customers, who opted in at checkout."),
        ),
        turn(("concede", "O1", "The text gives no figure for repeat purchases.")),
    ]
    critic = [
        turn(
            point(overstated, [9, 10], "rework", "1,500 * 30", "120,000"),
            point("One day between delivery and launch leaves no room for a late shipment.", [13], "condition"),
            point("Nothing shows that past buyers agreed to marketing email.", [], "condition"),
        ),
        turn(
            ("maintain", "O1", "Repeat purchases appear nowhere in the proposal."),
            ("accept", "O2", "That removes the risk."),
            ("withdraw", "O3", "Consent at checkout is enough."),
        ),
    ]
    rulings = {
        "O1": ("rework", "On its own figures the campaign loses $15,000. The case rests on the larger number.", 9),
        "O2": ("condition", "Both sides agreed on a cheap safeguard."),
        "O3": ("dismissed", "The advocate's answer settles it."),
    }
    conclusion = (
        "The campaign costs $60,000 and, on its own forecast, earns $45,000. The promised $120,000 has no support in "
        "the text, which the advocate conceded. The launch itself is sensibly scoped.",
        ["Rebuild the forecast from orders and margin.", "Show repeat purchases separately, with their source."],
        ["The return is overstated.", "Media should wait for the stock."],
        ["Whether repeat purchases could close the gap."],
    )
    dissenting = rulings | {"O3": ("note", "Ask to see the consent wording.", 11)}
    judgements = [judge(one, *conclusion) for one in (rulings, rulings, dissenting)]
    return debate({"proposal": CAMPAIGN}, {"advocate": advocate, "critic": critic}, judgements)


def panel():
    late = "The launch is one day after the stock arrives, so any delay wastes the media spend."
    turns = {
        "finance": [turn(point(late, [13], "note"), point("Margin is thin.", [9], "note", "45000 / 60000", "75%"))],
        "execution": [turn(point(late, [13], "fatal"))],
    }
    rulings = {"O1.1": ("note", "A small risk."), "O1.2": ("dismissed", "No harm."), "O2.1": ("fatal", "No slack.")}
    fields = {
        "findings": [point("Nobody owns the campaign.", [], "condition")],
        "criteria": [{"criterion": 1, "status": "not_met", "reason": "It never pays back.", "passages": [9, 14]}],
    }
    milder = rulings | {"O2.1": ("condition", "A week of slack would do.")}
    return debate(
        {"proposal": CAMPAIGN, "background": "Last spring's campaign brought 900 orders."},
        turns,
        [judge(one, "The timeline cannot work.", **fields) for one in (rulings, rulings, milder)],
        preset="thorough",
        max_rounds=1,
        criteria=["Payback within 12 months"],
    )


def revision():
    rulings = {"P1": ("dismissed", "The forecast is now consistent.", 10), "P2": ("condition", "Still one day.", 13)}
    given = {"proposal": CAMPAIGN.replace("1,500", "4,000"), "revises": sample("review").model_dump(mode="json")}
    record = debate(given, {}, [judge(rulings, "The return now adds up.")], max_rounds=1)
    record.human_decisions += [
        HumanDecision(verdict="REJECTED", at="2026-03-01T09:00:00+00:00"),
        HumanDecision(verdict="APPROVED", note="The stock came early.", by="finance", at="2026-03-02T09:00:00+00:00"),
    ]
    return record


def evidence():
    """The review, as if a search and a past decision had borne on it, with the judge's texts at their longest."""
    record = sample("review").model_copy(deep=True)
    decision, (first, second, _) = record.decision, [one for one in record.points if one.kind == "objection"]
    clause = (
        "The distributor is appointed for five years. Nobody else may sell the kettle in Sweden before 2029, online "
        "or in shops, whether directly or through an agent. Either party may end this agreement with a year's notice."
    )
    past = Precedent(
        id="a1", proposal="# Autumn launch\nA plan.", verdict="REJECTED", note="No stock.", date="2026-01-05"
    )
    record.passages += [
        Passage(number=14, source="precedent", text="Rejected: Autumn launch", precedent=past),
        Passage(number=15, source="precedent", text="Uncited", precedent=past.model_copy(update={"note": "Uncited"})),
        Passage(
            number=16, source="library", text=clause, file="contract.pdf", heading="Territory", page=4, after="Fees"
        ),
        Passage(number=17, source="library", text="Uncited lunch menu", file="menu.md"),
        Passage(number=18, source="library", text="Month: May; Repeat orders: 4%", file="sales.xlsx", row=7),
    ]
    record.searches = [Search(speaker="critic", round=1, step=1, number=1, query="Sweden rights", passages=[16, 17])]
    first.quotes += [Quote(passage=16, text=clause), Quote(passage=6, text=record.passages[5].text)]
    first.moves[0].passages, first.moves[0].remedy = [18], "condition"
    next(turn for turn in record.transcript if turn.moves).moves[0] = first.moves[0]
    first.ruling.reason = (
        "The contract lets nobody but the distributor sell the kettle in Sweden before 2029, and half of the forecast "
        "orders come from there, so the plan as it stands cannot earn what it promises to."
    )
    second.ruling.passages, second.ruling.action = [14], "Start the paid media only once the stock has arrived."
    decision.conditions = [second.ruling.action]
    decision.headline = (
        "Send it back, because the distributor holds sole rights to Sweden, "
        "where half of the planned orders would arise."
    )
    decision.odds, decision.confidence = {"APPROVED": 0.2, "NEEDS_REVISION": 79.8, "REJECTED": 12}, 92
    decision.odds["APPROVED_WITH_CONDITIONS"] = 8
    return record


def reopened():
    """A person approved an earlier debate's approval, and this one sends the proposal back."""
    word = HumanDecision(verdict="APPROVED", note="Go ahead.", by="cfo", at="2026-03-02T09:00:00+00:00", saw="APPROVED")
    return after_decisions(sample("evidence"), [word])


def solo():
    finding = point("The orders earn $45,000, not the promised $120,000.", [9, 10], "rework", "1,500 * 30", "120,000")
    findings = [finding | {"action": "Rebuild the forecast."}]
    judgement = judge({}, "The return does not add up.", agreements=["The cost is known."], findings=findings)
    return debate({"proposal": CAMPAIGN}, {}, [judgement], preset="solo")


def vietnamese():
    proposal = (
        "Chiến dịch Tết cho cà phê hòa tan\nNgân sách quảng cáo là 900.000.000 đồng trong bốn tuần.\n"
        "Dự kiến bán được 50.000 hộp, mỗi hộp lãi 25.000 đồng.\nChúng tôi sẽ tặng quà cho những khách hàng đầu tiên."
    )
    turns = {
        "advocate": [
            turn(point("Lợi nhuận dự kiến cao hơn chi phí.", [2, 3], None, "50000 * 25000")),
            turn(("offer", "O1", "Đăng ký chương trình khuyến mại trước khi triển khai.")),
        ],
        "critic": [
            turn(point("Chương trình tặng quà chưa được đăng ký với cơ quan quản lý.", [4], "condition")),
            turn(("accept", "O1", "Điều kiện này là đủ.")),
        ],
    }
    rulings = {"O1": ("condition", "Hai bên đã thống nhất về thủ tục đăng ký.")}
    summary = "Chiến dịch có lãi theo số liệu đã nêu, nhưng cần hoàn tất thủ tục khuyến mại trước khi triển khai."
    return debate({"proposal": proposal}, turns, [judge(rulings, summary, ["Theo dõi doanh số hằng tuần."])])


def thai_motion():
    doubt = "งานบริการลูกค้าต้องมีพนักงานประจำทุกวัน การลดวันทำงานจึงทำให้ต้องจ้างคนเพิ่มและต้นทุนสูงขึ้นอย่างหลีกเลี่ยงไม่ได้"
    turns = {
        "advocate": [
            turn(point("พนักงานที่ได้พักผ่อนเพียงพอทำงานได้ดีขึ้นและลาออกน้อยลง", [2])),
            turn(("rebut", "O1", "จัดตารางสลับวันหยุดได้โดยไม่ต้องเพิ่มคน")),
        ],
        "critic": [turn(point(doubt)), turn(("maintain", "O1", doubt))],
    }
    rulings = {"S1": ("dismissed", "การทดลองสั้นเกินกว่าจะสรุปได้"), "O1": ("upheld", "การสลับวันหยุดไม่ได้ชดเชยชั่วโมงที่หายไป")}
    summary = "ฝ่ายค้านแสดงให้เห็นว่าต้นทุนของงานบริการจะสูงขึ้น ส่วนหลักฐานเรื่องประสิทธิภาพของฝ่ายสนับสนุนยังไม่เพียงพอที่จะเปลี่ยนนโยบายทั้งบริษัท"
    given = {"motion": "บริษัทควรเปลี่ยนมาทำงานสัปดาห์ละสี่วัน", "background": "ฝ่ายบัญชีทดลองมาแล้วสามเดือนและมีคนลาออกน้อยลง"}
    return debate(given, turns, [judge(rulings, summary, ["ทดลองกับฝ่ายบริการลูกค้าเป็นเวลาหกเดือน"])])


def long_and_sound():
    pages = ["\n".join(f"Step {page}.{line} is planned and paid for." for line in range(40)) for page in range(3)]
    turns = {"advocate": [turn(point("Every step is funded.", [50]))]}
    return debate({"proposal": "\f".join(pages)}, turns, [judge({}, "Nothing stands in the way.")])


def hostile():
    bad, name = HOSTILE, "<i>[red]*x*</i>|" + "W" * 40
    turns = {
        "advocate": [turn(point(bad, [1])), turn(("offer", "O1", bad))],
        name: [turn(point(bad, [1, 2], "rework", bad, bad)), turn(("maintain", "O1", bad))],
    }
    fields = {"findings": [point(bad, [1], "note")], "criteria": [{"criterion": 1, "status": "not_met", "reason": bad}]}
    judgements = [
        judge({"O1": (ruled, bad + "!")}, bad, [bad], [bad], [bad], **fields) for ruled in ("condition", "note")
    ]
    context = {"participants": [{"name": name, "lens": bad}], "criteria": [bad], "max_rounds": 2}
    record = debate({"proposal": bad, "background": f"| {'W' * 90} | <b>x</b> |"}, turns, judgements, **context)
    record.warnings.append(bad)
    record.human_decisions.append(HumanDecision(verdict="APPROVED", note=bad, by=bad, at="2026-03-02T09:00:00+00:00"))
    record.calls[0].model = record.calls[0].fault = bad
    return record


SAMPLES = {make.__name__: make for make in (review, panel, revision, vietnamese, thai_motion, long_and_sound, hostile)}
ALL_SAMPLES = SAMPLES | {"evidence": evidence, "reopened": reopened, "solo": solo}


@cache
def sample(name):
    return ALL_SAMPLES[name]()


def sample_rows():
    rows = [Row.of(f"{name}.docx", sample(name), f"reports/{name}.html", name == "panel") for name in SAMPLES]
    for number, row in enumerate(rows):
        row.cost = [0.5, 10, 2, 0.031, 0.02, 0.04, 0.01][number]
    return [*rows, Row.failed("scan.pdf", "Scanned brief", "scan.pdf has no text. Run it through OCR first.")]


@pytest.fixture
def records():
    """`records("review")` is a copy that a test may change."""
    return lambda name: sample(name).model_copy(deep=True)


@pytest.fixture(params=ALL_SAMPLES)
def record(request, records):
    return records(request.param)


@pytest.fixture
def rows():
    return sample_rows()


@pytest.fixture
def hostile_text():
    return HOSTILE
