import asyncio

import pytest
from langchain_core.documents import Document
from langchain_core.retrievers import BaseRetriever
from langchain_core.runnables import RunnableLambda
from langchain_core.tools import StructuredTool, Tool, ToolException, create_retriever_tool

from counterpoint.evidence import Found, SourceError, search_source, sources

URL = "https://example.com/a"


class Shelf(BaseRetriever):
    def _get_relevant_documents(self, query, *, run_manager):
        if query == "fail":
            raise ConnectionError("key sk-secret was refused")
        return [
            Document(f"About {query}.", metadata={"source": "/srv/docs/terms.pdf", "page": 0, "page_label": "1"}),
            Document("More.", metadata={"source": URL}),
            Document("The rest."),
        ]


def search(source, query="fees", top=2):
    return asyncio.run(search_source(source, query, top))


def answering(answer, **options):
    def look_up(question: str, limit: int = 3):
        """Look something up."""
        if isinstance(answer, Exception):
            raise answer
        return answer

    return StructuredTool.from_function(look_up, **options)


@pytest.mark.parametrize(
    "source", [Shelf(), create_retriever_tool(Shelf(), "shelf", "Search.", response_format="content_and_artifact")]
)
def test_documents_keep_their_source_but_not_its_folder(source):
    assert search(source) == [Found("terms.pdf", "About fees.", page=1), Found(URL, "More.", url=URL)]


@pytest.mark.parametrize(
    ("answer", "found"),
    [
        ("Fees are 3%.", [("look_up", "Fees are 3%.")]),
        (["Error: a heading", "b", "c"], [("look_up", "Error: a heading"), ("look_up", "b")]),
        ({"results": [{"url": "https://example.com", "content": "a"}]}, [("https://example.com", "a")]),
        ('[{"month": "May", "fee": 3}]', [("look_up", "month: May; fee: 3")]),
        ("[(1, 'May')]", [("look_up", "[(1, 'May')]")]),
        *[(nothing, []) for nothing in ("", None, [], "[]", {"results": []})],
    ],
)
def test_a_tools_answer_is_read_in_its_usual_shapes(answer, found):
    assert [(each.source, each.text) for each in search(answering(answer))] == found


def test_a_plain_tool_gets_the_query():
    assert search(Tool("echo", lambda text: f"About {text}.", "Echo.")) == [Found("echo", "About fees.")]


def test_a_long_result_is_cut_to_its_nearest_part():
    (found,) = search(answering("Nothing here. " * 1000 + "Fees are 3%."), top=1)
    assert "Fees are 3%." in found.text and len(found.text) <= 2000


@pytest.mark.parametrize(
    "source",
    [
        Shelf(),
        answering(ToolException("sk-secret"), handle_tool_error=True),
        answering(ToolException("sk-secret"), handle_tool_error="No results."),
        answering({"error": "sk-secret"}),
        answering({"errors": ["sk-secret"], "results": []}),
        answering({"status": "error", "message": "sk-secret"}),
        answering("Error: no such table"),
        answering(("HTTPError('401 sk-secret')", {}), response_format="content_and_artifact"),
    ],
)
def test_a_failure_never_passes_for_a_result(source):
    with pytest.raises(SourceError, match="failed") as raised:
        search(source, "fail")
    assert "sk-secret" not in str(raised.value)


def test_a_source_that_never_answers_fails(monkeypatch):
    async def wait(query: str):
        """Never answer."""
        await asyncio.Event().wait()

    monkeypatch.setattr(sources, "_TIMEOUT_SECONDS", 0.01)
    with pytest.raises(SourceError, match="TimeoutError"):
        search(StructuredTool.from_function(coroutine=wait))


@pytest.mark.parametrize(
    "answer",
    [
        ToolException("No search results found for 'fees'. Suggestions: remove time_range."),
        "No good DuckDuckGo Search Result was found",
        "No good search result found",
        [{"Result": "No good Google Search Result was found"}],
    ],
)
def test_finding_nothing_is_neither_a_failure_nor_evidence(answer):
    assert search(answering(answer)) == []


@pytest.mark.parametrize(
    ("metadata", "place"),
    [
        ({"source": "terms.pdf", "page": 3, "total_pages": 9}, (4, None)),
        ({"source": "terms.pdf", "page": 0, "total_pages": 9}, (1, None)),
        ({"source": "fees.csv", "row": 0}, (None, 2)),
        ({"source": "wiki", "page": 3, "row": 7}, (3, 7)),
    ],
)
def test_a_loaders_count_from_zero_is_cited_as_people_count(metadata, place):
    [found] = search(RunnableLambda(lambda query: [Document("Fees.", metadata=metadata)]))
    assert (found.page, found.row) == place


def test_each_block_of_a_tools_message_keeps_its_source():
    blocks = [{"type": "text", "text": f'{{"source": "{name}", "content": "Fees."}}'} for name in ("a.md", "b.md")]
    found = search(answering((blocks, None), response_format="content_and_artifact"))
    assert found == [Found("a.md", "Fees."), Found("b.md", "Fees.")]
