"""The rules of debate. Pure: no I/O and no LangChain."""
