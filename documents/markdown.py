"""Markdown stays as it is written, but for what a reader of the rendered page does not see."""

import re

from .omissions import Omissions

_MARKUP = re.compile(
    r"""
      ^[ ]*(?P<fence>```+|~~~+).*?(?:^[ ]*(?P=fence)|\Z) | (?P<ticks>`+)[^`\n]+(?P=ticks)  # code shows its markup
    | <!--(?P<comment>(?:(?!<!--).)*?)-->
    | ^\[[^\]\n]*\]:[ ]*(?:\#|<>)[ ]+[("'](?P<definition>[^\n]*)[)"'][ ]*$  # a link to nowhere, used as a comment
    | !\[(?P<picture>[^\]\n]{0,500})\][(\[](?P<address>[^)\]\s]*)(?:(?:[ ]+"[^"\n]*")?\))?
    | (?P<element><img\b[^<>]*>|<(?P<tag>del|s|strike|\w+(?=\s[^<>]*\b(?:style|hidden|color)\b))\b[^<>]*>)
    """,
    re.VERBOSE | re.MULTILINE | re.DOTALL | re.IGNORECASE,
)
_MAX_ELEMENT_CHARS = 50_000
_TOOL_MARK = re.compile(r"\s*[!-/:-~]{0,40}\s*")  # <!-- toc -->
_TOOLS = re.compile(
    r"(?i)\s*((start|end) |don't edit.*|omit (in|from) )?"
    r"(markdownlint|markdown-(toc|link)|prettier|(doc)?toc|cspell|spell-?checker|vale|textlint|(es)?lint|mdformat|rumdl)\b"
)


def visible_markdown(text: str, omissions: Omissions) -> str:
    parts: list[str] = []
    position = 0
    while match := _MARKUP.search(text, position):
        end = _element_end(text, match) if match["tag"] else match.end()
        shown = text[match.start() : end]
        if (comment := match["comment"] or match["definition"]) is not None:
            shown = ""
            if _TOOLS.match(comment):
                omissions.add("has comments for an editing tool, which were left out", content=comment)
            elif not _TOOL_MARK.fullmatch(comment):
                omissions.hide(comment)
        elif match["picture"] is not None:
            mark = omissions.linked_picture(match["picture"], None, match["address"])
            shown = mark if omissions.found[-1].pictures else shown
        elif match["element"] and (end > match.end() or not match["tag"]):
            from .html import page_lines

            shown = "\n".join(page_lines(f"<pre>{shown}</pre>", omissions))
        parts += [text[position : match.start()], shown]
        position = end
    return "".join([*parts, text[position:]])


def _element_end(text: str, opening: re.Match[str]) -> int:
    """Where the element closes. One that never does, such as a generic type's <S>, is not HTML."""
    depth = 0
    for tag in re.compile(rf"(?i)<(/?){opening['tag']}\b[^<>]*>").finditer(
        text, opening.start(), opening.end() + _MAX_ELEMENT_CHARS
    ):
        depth += -1 if tag[1] else 1
        if not depth:
            return tag.end()
    return opening.end()
