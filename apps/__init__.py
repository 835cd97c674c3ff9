"""The ways in for people and other programs: the command line, the desk and the server."""
