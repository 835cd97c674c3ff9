"""Debates on a server: the graph as it is served, and the client that uses it."""
